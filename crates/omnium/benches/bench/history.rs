//! What a long history costs a reader.

use crate::report::{Report, side_by_side};
use crate::support::*;

const CLAIMS: [u32; 2] = [10, 10_000];
const ROUNDS: usize = 2_000;

pub fn measure(report: &mut Report) {
    let desk = Desk::with_sources(["feed", "agency"]);
    let records = CLAIMS.map(|claims| record(&format!("M{claims}")));
    let times = CLAIMS.map(|claims| {
        let claim = |number| {
            let fields = with(live(number, number / 2), json!({"sides": sides(), "venue": "Dock"}));
            desk.wait("1s").claim(["feed", "agency"][number as usize % 2], &format!("M{claims}"), fields).engine.now()
        };
        (0..claims).map(claim).collect::<Vec<_>>()
    });
    let mut random = fastrand::Rng::with_seed(1);
    for (what, is_why, is_past) in
        [("why", true, false), ("a read at a random past time", false, true), ("why at a random past time", true, true)]
    {
        let [short, long] = side_by_side(ROUNDS, |case| {
            let record = &records[case];
            let at = random.choice(&times[case]).copied().filter(|_| is_past);
            desk.engine
                .read(
                    GAMES,
                    |txn| if is_why { txn.why(record, at).map(drop) } else { txn.record(record, at).map(drop) },
                )
                .unwrap();
        });
        report.figure(&format!("{what}, 10 claims"), short * 1e6, "µs");
        report.at_most(&format!("{what}, 10,000 claims against 10"), long / short, "times", 3.0);
    }
}
