#import "../lib.typ": *

= Introduction

A benchmark of AutoML systems compares searches. A search gains from every candidate that it may
try, and from every look that it gets at the rows that will score it. _Winning by Peeking_ [1] is a
rare account of both leaks, written by the authors of the system that gained from them. Their
harness let Orcetra report the best of its candidates on the test split, while its rivals chose
inside the training data. It looked at the clock only between candidates, so a long fit ran on. And
it ran several jobs at once, each on every core.

The logs of the original runs are public. We do not have the data of the corrected run, and we know
of no other replication of it. We have read the study's abstract and a review of it, but not its full
text. So where we say that a detail is unknown, it is unknown to us, and the full text may give it.

This paper adds #if has-second-split [four] else [three] things to the study.

+ *A rerun with each repair switched on and off,* under a referee that enforces the rules from outside.
  Each published claim gets a verdict#if as-planned [, by rules that were fixed before the run] (@lesson).
+ *The same claims under other reasonable choices* (@choices). A replication has to guess what it cannot
  read, and a verdict that turns on a guess says little about the study.
+ *An account of where the effects come from:* what peeking is worth on tables of each size (@peeking),
  and what shared cores do to each kind of learner (@machine).
#if has-second-split [
  + *A test of those findings on a second split,* with new jobs and a plan of its own (@second).
]

We chose the analyses of the second and third points after we had seen the results, so they are _post hoc_.
They fit no new model. One command, `dvc repro`, rebuilds this paper from the stored records, and
each caption names the code or the table behind it.

*Related work.* The danger of choosing a model on the data that scores it is well known. Cawley and
Talbot [2] found that overfitting the selection criterion can matter as much as the choice of learning
algorithm. The AutoML Benchmark [3] answers the many ways of comparing frameworks wrongly with one
tool that installs them, allots their resources and evaluates them. Our question is narrower: we take
one flawed comparison and measure what each flaw was worth. For tests over many data sets we follow
Demšar [4].
