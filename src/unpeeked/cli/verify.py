"""`unpeeked verify`."""

import argparse
from pathlib import Path

from unpeeked.core.errors import UnpeekedError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="instead of params.yaml")
    parser.add_argument("--records", type=Path, help="a folder of records, instead of the study's")
    parser.add_argument("--sample", type=int, default=6, help="jobs to refit for each system")
    parser.add_argument("--seed", type=int, help="draws the same sample again")
    parser.epilog = "Run it in the study's folder. It exits with 1 if a check fails."


def execute(options: argparse.Namespace) -> int:
    import secrets

    from unpeeked.run.compose import compose_config, named_protocols, read_config
    from unpeeked.run.plan import make_plan
    from unpeeked.run.verify import has_records, verify
    from unpeeked.study.folder import CONF, PARAMS

    if options.sample < 0:
        raise UnpeekedError("--sample is negative. Give 0 to refit nothing, or more.")
    waivers = [override for override in options.overrides if override.startswith("waive=")]
    others = [override for override in options.overrides if override not in waivers]
    config = compose_config(others, "config", CONF) if others else read_config(PARAMS)
    here = config
    if waivers:
        here = config.model_copy(update={"waive": compose_config(waivers, "config", CONF).waive})
    folder = options.records or config.records_folder()
    if not folder.is_dir():
        raise UnpeekedError(f"{folder} is not a folder. Name the records with --records.")
    # Unpredictable, so that whoever made the records cannot know which will be refitted.
    seed = secrets.randbelow(10**6) if options.seed is None else options.seed
    print(f"Verifying {folder} with --seed {seed}.", flush=True)
    passed = True
    plan = make_plan(here, named_protocols(CONF))
    if waivers and not has_records(plan, folder):
        # The waiver is for this machine. The records were made without it.
        plan = make_plan(config, named_protocols(CONF))
    for finding in verify(plan, folder, options.sample, seed, here.guards()):
        print(
            f"{'pass' if finding.passed else 'FAIL'}  {finding.check}: {finding.evidence}",
            flush=True,
        )
        passed &= finding.passed
    return 0 if passed else 1
