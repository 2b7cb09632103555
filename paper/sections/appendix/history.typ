#import "../../lib.typ": *

= The runs <history>

#let describe(run) = [
  Of its #run.jobs jobs, #if run.failures == 0 [none] else { spelt(run.failures) } failed to give a score. Their times add up
  to #num(run.hours) hours, and a neighbour was running for #whole(run.neighbour_share)% of that.
  They ran on #plural(run.kinds_of_machine, "kind") of machine (#run.machines).
  #if run.superseded > 0 [#plural(run.superseded, "further record") had been superseded.]
  #if run.dirty > 0 [#plural(run.dirty, "job") ran from uncommitted code.]
  #if run.thinned > 0 [
    In #plural(run.thinned, "job") the search tried more candidates than a record keeps, so our
    picks and our bias use only some of them.
  ]
]

*The rerun.* #describe(run)
#if as-planned [Its plan, #raw(plan-file), was committed before its first job, and says what we had seen by then.]
#if as-planned and has("set_aside") and row("set_aside").jobs > 0 [
  A change of machine interrupted #plural(row("set_aside").datasets, "table"). We set
  the #plural(row("set_aside").jobs, "record") made until then aside unread, and began afresh on the new machine.
]

#if has("other_provenance") [
  *The experiment on other data.* #describe(row("other_provenance")) It ran first, so we knew its
  results when we planned the rerun.
  A change of machine interrupted one of its tables, which ran again whole. The first attempts are only in the git history.
]
