"""One sitting of a search: sets it up or resumes it, and writes its verdict and report."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.output import notice, write_json, write_text
from unpeeked.core.protocol import Cores
from unpeeked.run.compose import compose_config, named_protocols
from unpeeked.run.plan import make_plan, private_paths, rules_of
from unpeeked.run.referee.referee import Referee
from unpeeked.sandbox.core_claims import claimed_pool
from unpeeked.search.engine import Arena, Engine
from unpeeked.search.folders import Files, Killed, fingerprint, read_folder
from unpeeked.search.ledger import START, Ledger
from unpeeked.search.page import search_page
from unpeeked.search.scripts import ScriptArena, command_operator, grader_files
from unpeeked.search.settings import Settings
from unpeeked.search.tables import PIPELINE, TableArena
from unpeeked.store.journal import sole_writer
from unpeeked.store.provenance import new_run


def search(settings: Settings, say: Callable[[str], None]) -> dict[str, Any]:
    start, out = _start(settings), Path(settings.out)
    overrides = ["systems=[constant]", "workers=1", "grace_s=0", f"budget_s={settings.max_run_s}"]
    overrides += [*settings.confinement, *settings.table, f"seed={settings.seed}"]
    config = compose_config([*overrides, *([f"data={settings.data}"] if settings.data else [])])
    terms = settings.fixed() | {"start": fingerprint(start)}
    if settings.data:
        plan = make_plan(config, named_protocols())
        if len(plan.entries) > 1:
            raise UnpeekedError("A search is on one table. Name one in data=.")
        for warning in plan.warnings():
            notice(warning)
        template = plan.entries[0].job
        terms["data"] = template.dataset.fingerprint
    hidden = template.dataset.source.paths if settings.data else grader_files(settings)
    private = [*private_paths(config, []), str(out), *hidden]

    with (
        claimed_pool(1, config.cores_per_job, config.executor.wait_s) as pool,
        Referee(new_run(), private) as referee,
    ):
        share = pool.share(0, Cores.PINNED)
        arena: Arena
        if settings.data:
            arena = tables = TableArena(template, referee, share, settings.max_looks)
            about = {"TASK": tables.description}
        else:
            arena, about = ScriptArena(settings, referee, rules_of(config), share), {}
        direction = {"DIRECTION": "max" if arena.higher_is_better else "min"}
        operator = command_operator(settings, about | direction)
        with sole_writer(out / "ledger"), closing(Ledger(out / "ledger")) as ledger:
            return _run_session(Engine(settings, arena, operator, ledger), start, terms, say)


def summary(verdict: dict[str, Any]) -> str:
    final = verdict["final_split_score"]
    return (
        f"The answer is {verdict['answer']}: {len(verdict['kept'])} of {len(verdict['nodes']) - 1} "
        f"nodes were kept, at a margin of {verdict['margin']:.4g}. Its held-out score, which was "
        f"selected on, is {verdict['final_score']:.6g}; the start's is "
        f"{verdict['start_score']:.6g}. "
        + ("" if final is None else f"On the final split, scored once, it has {final:.6g}. ")
        + f"The search spent ${verdict['spent_usd']:.4g} and {verdict['looks']} of "
        f"{verdict['max_looks']} looks, and stopped because {verdict['stopped']}."
    )


def _run_session(
    engine: Engine, start: Files, terms: dict[str, Any], say: Callable[[str], None]
) -> dict[str, Any]:
    state, settings = engine.state, engine.settings
    if state.terms is None:
        if (
            any((engine.out / name).exists() for name in ("nodes", "graded"))
            and not engine.folder(START).exists()
        ):
            raise UnpeekedError(
                f"{settings.out} holds files that are not a search's. Choose another out=."
            )
        engine.begin(start, terms)
    elif changed := [key for key in terms if terms[key] != state.terms.get(key)]:
        raise UnpeekedError(
            f"{settings.out} holds a search with another {changed[0]}=. Give the same settings to "
            "resume it, or choose another out=."
        )
    if state.final:
        notice("This search's final split has been scored, so it cannot go on.")
    stopped = state.final["stopped"] if state.final else engine.advance(say)
    answer = state.kept[-1]
    if settings.data and not state.final:
        score = engine.arena.grade("final", engine.executed(answer.name, int(answer.name != START)))
        engine.ledger.write("final", name=answer.name, score=score, stopped=stopped)
    verdict = {
        "answer": answer.name,
        "kept": [node.name for node in state.kept[1:]],
        "final_score": answer.heldout,
        "start_score": state.nodes[0].heldout,
        "final_split_score": state.final["score"] if state.final else None,
        "direction": "max" if engine.arena.higher_is_better else "min",
        "margin": state.margin,
        "spent_usd": float(state.spent_usd),
        "looks": state.looks,
        "max_looks": settings.max_looks,
        "stopped": stopped,
        "nodes": [
            asdict(node) | {"cost_usd": state.charges.get(node.name, 0.0)} for node in state.nodes
        ],
    }
    write_json(engine.out / "verdict.json", verdict)
    write_text(engine.out / "report.html", search_page(verdict, summary(verdict)))
    return verdict


def _start(settings: Settings) -> Files:
    if not settings.start:
        return {PIPELINE: (Path(__file__).with_name("starter.py").read_bytes(), False)}
    start = Path(settings.start).resolve()
    if not start.is_dir():
        raise UnpeekedError(
            f"start={settings.start} is not a folder. Give the folder of the first candidate."
        )
    for key in ("out", "data"):
        if getattr(settings, key) and Path(getattr(settings, key)).resolve().is_relative_to(start):
            raise UnpeekedError(
                f"{key}= is inside start=, where every candidate could read it. Move it out."
            )
    try:
        return read_folder(start)
    except (Killed, OSError) as reason:
        raise UnpeekedError(f"start= cannot be used: {reason}. Change the folder.") from None
