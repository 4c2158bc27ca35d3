//! An agent's detail, the run view and the graph.

use insta::assert_snapshot;
use moonflow::model::{CallState, RunState};

use super::fixture::{Seed, Stage, busy_run};
use super::screen::Screen;

#[test]
fn an_agent_has_its_pages() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    assert_snapshot!("card", screen.press("j j j Enter").text());
    assert_snapshot!("prompt", screen.press("Tab").text());
    assert_snapshot!("graph", screen.press("Right").text());
    assert_snapshot!("output", screen.press("4").text());
    assert_snapshot!("definition", screen.press("5").text());
    screen.press("6").shows("▶ review: running").shows("refresh 1s");
    screen
        .press("Tab")
        .shows("no transcript")
        .press("Tab")
        .shows("Summary")
        .press("BackTab BackTab")
        .shows("▶ review: running")
        .press("q")
        .selects("#2");
}

#[test]
fn each_page_remembers_its_scroll() {
    let mut run = Seed::new("00000001", RunState::Completed, 1);
    run.agent(
        "scout",
        CallState::Completed,
        &(1..=99).map(|n| format!("line {n}.\n")).collect::<String>(),
    );
    let stage = Stage::with([run]);
    let mut screen = Screen::of(&stage);
    screen
        .press("Enter 4 PageDown j")
        .shows("final (completed)")
        .shows("line 20.")
        .lacks("line 19.");
    screen.press("1").shows("Summary").press("4").shows("line 20.").lacks("line 19.");
    screen.press("G").shows("line 99.").press("g").shows("line 1.");
}

#[test]
fn the_viewer_follows_a_running_agent_to_its_end() {
    let mut stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    screen.press("j Enter 4").shows("a crash loses it");
    let mut run = Seed { state: RunState::Cancelled, ..busy_run() };
    (run.calls[4].0.state, run.calls[4].0.ended_at, run.calls[4].1) =
        (CallState::Completed, Some(0), "**Done**".into());
    stage.save(&run);
    screen.refresh().shows("final (cancelled)").shows("   Done").lacks("a crash loses it");
}

#[test]
fn a_node_of_the_graph_leads_to_its_agents() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    screen.press("g");
    for _ in 0..10 {
        if !screen.text().lines().any(|line| line.contains('▌') && line.contains("sonnet")) {
            screen.press("j");
        }
    }
    assert_snapshot!(screen.press("Enter").text());
    screen.press("f Enter").shows("400 prompt too long").press("Esc Esc").selects("sonnet");
}

#[test]
fn the_graph_scrolls() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    screen.resize(80, 9).press("g").lacks("verdict").press("j j j j j j j j j j").shows("verdict");
    screen
        .press("Home")
        .lacks("verdict")
        .press("q w Enter")
        .shows("─ Graph")
        .press("Enter")
        .shows("─ Workflows");
}

#[test]
fn a_changed_source_is_flagged() {
    let stage = Stage::typical();
    stage.sandbox.workflow("review", "return 'edited'");
    Screen::of(&stage)
        .press("Enter 3")
        .shows("has changed")
        .selects("sonnet")
        .press("5")
        .shows("has changed")
        .shows("'edited'");
}

#[test]
fn a_file_of_the_run_is_picked_and_read() {
    let stage = Stage::typical();
    stage.sandbox.write(&Stage::file(&busy_run(), "notes.md"), "- first\x1b[2J note");
    Screen::of(&stage)
        .press("v f")
        .shows("› notes.md")
        .press("Enter")
        .shows("• first note")
        .press("Esc")
        .shows("─ Run");
}
