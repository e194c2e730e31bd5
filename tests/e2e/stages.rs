//! Stages, in the order that the gateway enforces.

use crate::support::*;

const STAGES: &str = "
  open:
    summary: Open
    args: { case: { required: true } }
    request: POST /cases/{case}
    stage: { key: .args.case }
  study:
    summary: Study
    args: { case: { required: true } }
    request: GET /cases/{case}
    stage: { key: .args.case, after: open }
  close:
    summary: Close
    args: { case: { required: true }, note: {} }
    request: PATCH /cases/{case}
    stage: { key: .args.case, after: study }
";

#[test]
fn a_stage_waits_for_its_predecessor_to_succeed_for_the_same_case() {
    let (home, system) =
        shop(STAGES, |request| if request.target.ends_with("bad") { Reply::status(400) } else { echo(request) });
    let early = home.json("shop close --case a --note done --confirm");
    early.failure(4, "stage_order");
    assert_eq!(early.next(0), "shop open --case a");

    // Neither a dry run, a failure nor another case counts.
    home.ok("shop open --case a --dry-run");
    home.json("shop open --case bad --confirm").failure(1, "system_error");
    home.ok("shop open --case b --confirm");
    ["a", "bad"]
        .iter()
        .for_each(|case| drop(home.json(&format!("shop study --case {case}")).failure(4, "stage_order")));
    assert_eq!(system.lines(), ["POST /cases/bad", "POST /cases/b"]);

    home.kill_daemon();
    home.ok(&home.json("shop close --case b --confirm").next(0));
    home.ok("shop close --case b --confirm");
}

#[test]
fn a_colleague_takes_a_case_over_but_not_into_another_environment() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let (root, bob) = (team.with_plugin(STAGES), team.member("bob", ""));
    root.ok("shop open --case a --env test --confirm");
    bob.ok("shop study --case a --env test");
    bob.json("shop study --case a --env prod").failure(4, "stage_order");
}

#[test]
fn stages_that_lead_nowhere_are_refused_at_install() {
    let home = Home::new();
    assert!(home.install("shop", &STAGES.replace("after: open", "after: close")).message().contains("after itself"));
    assert!(
        home.install("shop", &STAGES.replace("after: open", "after: start"))
            .message()
            .contains("`start` is not a command")
    );
}
