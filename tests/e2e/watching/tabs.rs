//! The seven tabs, and moving about in them.

use crossterm::event::{Event, KeyModifiers, MouseEvent, MouseEventKind};
use insta::assert_snapshot;
use moonflow::dashboard::{Options, Tab};
use moonflow::model::{CallState, RunState};

use super::fixture::{Seed, Stage, busy_run, failed_run, finished_run, run_full_of};
use super::screen::Screen;

#[test]
fn each_tab_at_80_by_24() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    assert_snapshot!("monitor", screen.text());
    assert_snapshot!("agents", screen.press("A j").text());
    assert_snapshot!("runs", screen.press("R End").text());
    assert_snapshot!("workflows", screen.press("w /project Enter").text());
    assert_snapshot!("activity", screen.press("a").text());
    screen.press("p").selects("contract-gate").shows("Use when").shows("Primitives");
}

#[test]
fn the_monitor_at_200_by_60() {
    assert_snapshot!(Screen::of(&Stage::typical()).resize(200, 60).press("j j j").text());
}

#[test]
fn help_lists_only_what_is_valid_now() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    assert_snapshot!(screen.press("?").text());
    screen.press("x").lacks("Keys").lacks("Cancel this run?");
    screen.press("R End ?").shows("resume").shows("delete").lacks("cancel");
    screen.press("Esc k ?").shows("rerun").lacks("u  resume");
}

#[test]
fn a_project_without_runs_says_what_to_do_and_notices_the_first() {
    let mut stage = Stage::new();
    let mut screen = Screen::of(&stage);
    screen.shows("no runs yet").press("Enter g v c r d f ] /").shows("no runs yet");
    stage.save(&busy_run());
    screen.refresh().shows("Code review  running");
}

#[test]
fn tabs_cycle_and_keep_their_selection() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    screen.press("Tab Right Tab j").selects("d09e0000");
    screen.press("v Esc Left BackTab Left Left").shows("─ Activity").press("R").selects("d09e0000");
}

#[test]
fn it_opens_on_a_tab_and_a_run() {
    let stage = Stage::typical();
    let options = |tab| Options { tab, run: Some("fa11".into()), ..Options::default() };
    Screen::open(&stage, options(Tab::Monitor)).shows("Error    TypeError: Cannot read");
    Screen::open(&stage, options(Tab::Runs)).selects("fa11ed00");
    Screen::open(&stage, options(Tab::Agents)).selects("✗").shows("9 of 9");
}

#[test]
fn changes_arrive_and_the_selection_stays_on_its_agent() {
    let mut stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    screen.press("j").selects("#5");
    let mut run = busy_run();
    (run.calls[4].0.state, run.calls[4].1) = (CallState::Completed, "All is well".into());
    run.calls[4].0.ended_at = run.calls[4].0.started_at;
    stage.save(&run);
    screen.refresh().selects("✓  #5").shows("Output  All is well").shows("4/6");
}

#[test]
fn only_the_runs_that_changed_are_read_again() {
    let mut stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    stage.tamper("d09e0000", "UPDATE progress SET totals = '{'");
    stage.sandbox.moonflow(&["delete-run", "fa11ed00", "--yes"]).exits(0);
    stage.save(&finished_run("0000aaaa", 0));
    screen.press("R").refresh().lacks("cannot read").lacks("fa11ed00");
    screen.shows("d09e0000").shows("0000aaaa");
}

#[test]
fn items_that_have_not_started_count_as_queued() {
    let stage = Stage::typical();
    stage.tamper("b05e0001", "UPDATE progress SET totals = json_set(totals, '$.waitingItems', 94)");
    Screen::of(&stage).resize(200, 60).shows("3/100").shows("95 queued").shows("2/99");
}

#[test]
fn a_run_whose_process_dies_turns_stale() {
    let mut stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    stage.locks.clear();
    screen.refresh().shows("stale").shows("3 interrupted").lacks("running").shows("u resume");
}

#[test]
fn several_active_runs_are_cycled() {
    let mut other = Seed::new("00000002", RunState::Running, 1);
    other.agent("the other scout", CallState::Running, "");
    let stage = Stage::with([busy_run(), other, failed_run()]);
    let mut screen = Screen::of(&stage);
    screen.shows("Active runs (2)").shows("run 1/2").shows("the other scout");
    screen.press("]").shows("run 2/2").shows("b05e0001").press("]").shows("run 1/2");
    screen.press("R End [").selects("b05e0001").press("]").selects("00000002");
}

#[test]
fn the_filter_narrows_as_it_is_typed() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    screen.press("A /LEXER").selects("#3").shows("1 of 1").press("Enter q");
    assert!(screen.app.has_ended());
    let mut screen = Screen::of(&stage);
    screen.press("/zzz Enter").shows("Nothing matches").press("Esc").shows("1 of 6");
    assert!(!screen.app.has_ended());
}

#[test]
fn long_lists_page_scroll_and_lead_to_failures_in_old_runs() {
    let mut wide = Seed::new("00000001", RunState::Completed, 1);
    (1..=400).for_each(|n| _ = wide.agent(&format!("item {n}"), CallState::Completed, ""));
    let stage = Stage::with([
        wide,
        finished_run("00000002", 9),
        failed_run(),
        finished_run("00000003", 99),
    ]);
    let mut screen = Screen::of(&stage);
    let wheel = MouseEvent {
        kind: MouseEventKind::ScrollDown,
        column: 0,
        row: 0,
        modifiers: KeyModifiers::NONE,
    };
    screen
        .press("A PageDown PageDown PageUp")
        .selects("item 11")
        .send(Event::Mouse(wheel))
        .selects("item 14");
    screen.press("f").selects("✗").shows("403 of 405").press("G").shows("405 of 405");
    screen.press("f").selects("✗").press("Home").selects("item 1 ");
}

#[test]
fn a_store_that_cannot_be_read_is_reported_and_what_was_known_stays() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    stage.tamper("d09e0000", "UPDATE call_versions SET call = '{'");
    screen.press("A").shows("cannot read the store").shows("1 of 7");
    stage.tamper("b05e0001", "UPDATE progress SET totals = '{'");
    screen
        .press("m")
        .refresh()
        .shows("cannot read the store")
        .shows("↻ 0s ago")
        .shows("Code review");
}

const TOUR: &str = "j Enter 2 3 j Enter Esc 4 5 6 f Enter Esc Esc i Esc c n ? ? g Esc /e Enter A G s R v Esc a j w r Esc";

#[test]
fn no_escape_sequence_reaches_the_screen() {
    let text = "a\x1b[2J\x1b]52;c;AAAA\x07\u{9b}1m\u{202E}\r\x08z &#27;&#x202E;";
    let stage = Stage::with([run_full_of(text, RunState::Running)]);
    let mut screen = Screen::of(&stage);
    screen.resize(200, 60);
    for key in TOUR.split(' ') {
        let shown = screen.press(key).text().replace('\n', "");
        assert!(!shown.contains(|c: char| c.is_control() || c == '\u{202E}'), "after {key}");
    }
}

#[test]
fn no_size_makes_it_panic() {
    let stage = Stage::with([
        run_full_of("日本語 👩‍👩‍👧 e\u{301}\n\n> - | a |\n", RunState::Running),
        busy_run(),
    ]);
    let mut screen = Screen::of(&stage);
    let sizes = [
        (0, 0),
        (1, 1),
        (2, 30),
        (3, 2),
        (5, 4),
        (9, 9),
        (12, 5),
        (31, 12),
        (150, 1),
        (150, 3),
        (143, 10),
    ];
    for key in TOUR.split(' ') {
        screen.press(key);
        for (width, height) in sizes {
            let text = screen.resize(width, height).text();
            assert_eq!(text.lines().count(), usize::from(height));
        }
    }
}
