#import "../lib.typ": *

= Conclusion

#(
  "holds": [The study's lesson holds on our tables: the unrepaired protocol inflates Orcetra's win rate.],
  "fails": [The study's lesson fails on our tables: the repairs raise Orcetra's win rate.],
  "unclear": [Our tables do not show that the repairs change Orcetra's win rate.],
  "too few tables": [This build's rerun is too small to support a conclusion.],
  "unchecked": unchecked[a conclusion about the rerun],
).at(lesson)
#if rescued != () and inconsistent.len() == 1 [
  Our #planned analysis does not fit one of its claims. But another reasonable choice gives another verdict, so we can
  neither confirm it nor say that it is wrong.
] else if rescued != () [
  Our #planned analysis does not fit #spelt(inconsistent.len()) of its claims. But for
  #if rescued.len() == inconsistent.len() [each] else { spelt(rescued.len()) } of them another reasonable choice gives
  another verdict, so we can neither confirm those nor say that they are wrong.
]
#if contradicted != () [
  No choice that we tried reconciles us with #list-of(contradicted.map(c => ["#c.statement"])).
]
#if has-second-split [
  #let (of-rate, of-drop) = ("win_rate_corrected", "win_rate_drop").map(id => second-claim(id).verdict)
  On a second split and with a refit,
  #if (of-rate, of-drop) == ("consistent", "consistent") [
    our corrected win rate and our drop both fit the study's.
  ] else [the verdict is #of-rate on the study's corrected win rate, and #of-drop on its drop.]
  #if refit-wins.outcome == "confirmed" [The refit alone adds #num(refit-wins.size) points to the corrected rate.]
  #if second-move("original").outcome == "moved" [
    But our own two runs differ by #num(calc.abs(second-move("original").move)) points under `original`, on the same tables#if second-unplanned("original").verdict == "inconsistent" [, and
      post hoc the second does not fit the study there].
  ]
]
#if fragile.len() > 1 [
  What carries over to other benchmarks is that a figure of this kind belongs to its set-up. To be read or
  repeated, it needs to come with the rule for refitting, the grace, the treatment of late results, the
  sizes of the tables and the state of the machine.
]
