#import "../lib.typ": *

= The experiment <protocols>

We ran #list-of(config.systems.map(name)) on #plural(tables, "table") with a budget of #config.budget_s s.
Of the tables, #run.classification are for classification and #run.regression for regression.
#if own-data [
  They are data sets of the study, with a median of #thousands(int(row("sample").median_rows)) rows.
  #if row("sample").left_out != none [
    *Our copies of these tables differ from the catalogue, so they are other data and are left out:
    #row("sample").left_out.*
  ]
]
#if config.preprocess == "published" [Encoding and split are the study's.]
#if run.mixed_hardware > 0 [*On #plural(run.mixed_hardware, "table") the compared jobs ran on different hardware.*]
We treat a protocol as three switches. With all three unrepaired it is `original`, and with all
three repaired it is `corrected`.

/ Selection: A system that asks for selection rows is given either the _test_ rows with their
  labels, or a _validation_ slice of #whole(100 * config.validation_share)% of the training rows,
  on which it then does not train. Only Orcetra asks.
/ Deadline: Under a _cooperative_ deadline a system stops itself, below a safety cap of
  #plural(config.safety_factor, "budget") plus grace. Under an _external_ one, whatever it has handed in by
  the budget plus a _grace_ of #config.grace_s s counts, and its processes are killed.
  #if config.replay [
    We obtain that result by _replay_: the job runs to its own end, and only its timely hand-ins
    count. On shared cores, a job that overruns therefore still slows its neighbour.
  ]
/ Cores: We run #plural(config.workers, "job") at once on
  #plural(config.workers * config.cores_per_job, "physical core"). When cores are _shared_ each job
  may use them all. When they are _pinned_ it has #spelt(config.cores_per_job) of its own, with thread counts to match.

*The referee.* Each job runs in its own process tree, with no network, a read-only view of programs
and libraries, and no way to widen its cores. Test labels enter it only when the protocol grants
them. The clock starts once imports and data are ready. A system may hand in predictions as often as
it likes; the last that arrives in time is scored, outside the job. A job that fails is recorded and
loses. @history describes the runs.
#if run.waived != none [*In this build some jobs ran without these guarantees: #run.waived.*]

*Measures.* A system _wins_ a table when every rival's error is larger by at least
#p(config.analysis.tie_tolerance). Wins discard the size of a difference, so we also use the
scale-free difference $(e_B - e_A) \/ max(e_A, e_B)$ between two errors, and call a system's
difference from the best one its _regret_. Where a size is needed, a failure takes the constant
predictor's error if that is worse than the rival's, and otherwise the largest possible loss. All intervals are at #level: Wilson's for rates, Student's for means over
tables, and a bootstrap over tables for changes between protocols. A range in brackets after a figure is
its interval.
