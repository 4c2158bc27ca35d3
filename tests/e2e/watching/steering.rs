//! The keys that change something, each behind its question.

use crossterm::event::Event;
use insta::assert_snapshot;
use moonflow::dashboard::{Options, Tab};
use moonflow::model::{CallId, Question, QuestionKind};
use moonflow::store::{Part, Store};
use serde_json::{Value, json};

use super::fixture::{Stage, busy_run, failed_run, finished_run};
use super::screen::Screen;

fn asking(question: Question) -> Stage {
    let mut run = busy_run();
    run.question(Question { text: "Which way now?".into(), ..question });
    Stage::with([run])
}

fn answer(stage: &Stage) -> Option<Value> {
    let store = Store::new(&stage.project());
    store.call_value(&store.find(None).unwrap(), CallId(7), Part::Answer).unwrap()
}

#[test]
fn a_choice_is_picked_starting_from_its_default() {
    let choices = ["left", "ahead", "right"].map(String::from).into();
    let stage = asking(Question {
        kind: QuestionKind::Select,
        choices,
        default: Some("ahead".into()),
        ..Question::default()
    });
    let mut screen = Screen::of(&stage);
    assert_snapshot!(screen.press("Enter").text());
    screen.press("Esc");
    assert_eq!(answer(&stage), None);
    screen.press("R i j Enter").shows("Answered").press("i").shows("has been answered");
    assert_eq!(answer(&stage), Some(json!("right")));
}

#[test]
fn a_long_question_can_be_read_to_its_end_before_it_is_answered() {
    let text = (1..=40).map(|n| format!("step {n}.\n")).collect();
    let mut run = busy_run();
    run.question(Question { text, kind: QuestionKind::Confirm, ..Question::default() });
    let stage = Stage::with([run]);
    let mut screen = Screen::of(&stage);
    screen.press("i").shows("of 40; PgDn").lacks("step 40.");
    screen.press("PageDown PageDown").shows("step 40.").shows("› No").press("Down Enter");
    assert_eq!(answer(&stage), Some(json!(true)));
}

#[test]
fn text_is_typed_edited_and_pasted() {
    let stage = asking(Question::default());
    Screen::of(&stage)
        .press("i q日x Backspace Left é End")
        .send(Event::Paste(" a\r\nb".into()))
        .press("Enter");
    assert_eq!(answer(&stage), Some(json!("qé日 a\nb")));
}

#[test]
fn one_enter_too_many_does_not_say_yes() {
    let stage = asking(Question { kind: QuestionKind::Confirm, ..Question::default() });
    Screen::of(&stage).press("Enter Enter");
    assert_eq!(answer(&stage), Some(json!(false)));
}

#[test]
fn a_secret_is_not_shown() {
    let stage = asking(Question { secret: true, ..Question::default() });
    Screen::of(&stage).press("i hunter2").shows("•••••••").lacks("hunter2");
}

#[test]
fn a_run_is_deleted_only_once_confirmed_and_never_while_live() {
    let stage = Stage::typical();
    let dir = stage.sandbox.path(&Stage::file(&failed_run(), ""));
    let mut screen = Screen::of(&stage);
    screen.press("R d").lacks("Delete this run?");
    assert_snapshot!(screen.press("G d Enter").text());
    screen.press("n");
    assert!(dir.exists());
    screen.press("d y").shows("Deleted run").shows("2 of 2");
    assert!(!dir.exists());
}

#[test]
fn cleaning_up_keeps_the_newest_runs() {
    let stage = Stage::with((0..22).map(|n| finished_run(&format!("{n:08}"), n)));
    let mut screen = Screen::of(&stage);
    screen.press("R C").shows("2 runs").press("y").shows("Removed 2, kept 20").shows("1 of 20");
    screen.press("C").shows("Nothing to clean up");
}

#[test]
fn running_takes_json_and_shows_it_before_spending() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    screen.press("w r Backspace Enter").shows("this is not JSON");
    screen.press(r#""n":3} Enter"#).shows("Run review?").shows(r#""n": 3"#);
    assert_snapshot!(screen.press("n R G r").text());
}

#[test]
fn only_a_workflow_of_ones_own_is_deleted() {
    let stage = Stage::typical();
    let mut screen = Screen::of(&stage);
    screen
        .press("w j")
        .selects("built in")
        .lacks("d delete")
        .press("k d")
        .shows("1 live run")
        .press("y");
    assert!(!stage.sandbox.path(".pi/workflows/review.js").exists());
    screen.press("R G").lacks("rerun");
}

#[test]
fn a_draft_needs_a_good_name_and_leave_to_overwrite() {
    let stage = Stage::new();
    stage.sandbox.workflow("drafts/router", "return 1");
    let mut screen = Screen::of(&stage);
    screen
        .press("p /router Enter n ! Enter")
        .shows("New draft from router")
        .press("Backspace Enter")
        .shows("Overwrite");
    assert!(!screen.app.has_ended());
    assert!(screen.press("y").app.has_ended());
}

pub fn heartbeat(stage: &Stage, id: &str, pid: u32) {
    let now = jiff::Timestamp::now();
    let heartbeat = json!({
        "id": id, "pid": pid, "cwd": stage.project().cwd, "startedAt": now, "updatedAt": now,
        "mode": "tui", "sessionName": format!("session {id}"), "sessionFile": format!("/sessions/{id}.jsonl"),
    });
    stage.sandbox.write(&format!(".pi/live-sessions/{id}.json"), heartbeat.to_string());
}

#[test]
fn sessions_are_listed_and_dead_ones_cleaned_up() {
    let stage = Stage::new();
    heartbeat(&stage, "mine", std::process::id());
    heartbeat(&stage, "gone", 0);
    let mut screen = Screen::open(
        &stage,
        Options { tab: Tab::Sessions, session: Some("mine".into()), ..Options::default() },
    );
    screen.selects("● current").shows("/sessions/mine.jsonl").lacks("switch");
    screen.press("j").selects("○ pid exited").press("Right").shows("Switch to this session?");
    screen.press("n C y").lacks("session gone").shows("session mine");
}
