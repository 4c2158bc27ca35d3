//! Brief outlines of long scripts.

use moonflow_graphs::draw;

use crate::outline;

fn drawn(source: &str, columns: usize) -> String {
    draw::text(&outline(source).brief(), None, columns).to_string()
}

#[test]
fn argument_checks_do_not_bury_the_agents() {
    let source = include_str!("scripts/release-audit.js");
    assert!(draw::text(&outline(source), None, 100).is_long());
    insta::assert_snapshot!(drawn(source, 100));
}

#[test]
fn a_retry_wrapper_takes_one_step_at_each_call() {
    let source = include_str!("scripts/port-module.js");
    assert!(draw::text(&outline(source), None, 100).is_long());
    insta::assert_snapshot!(drawn(source, 100));
}

#[test]
fn excerpts_start_after_a_shared_preamble() {
    insta::assert_snapshot!(drawn(include_str!("scripts/incident-review.js"), 100));
}

#[test]
fn any_outline_fits_in_a_hundred_lines() {
    let words = "many words ".repeat(60);
    let agent =
        |n: usize| format!("await agent('{n} {words}', {{ label: '{words}', model: 'm{n}' }});");
    let repeated = |step: &dyn Fn(usize) -> String| (0..300).map(step).collect::<String>();
    let nested = |open: &str, close: &str| {
        (0..14).fold(agent(0), |inner, n| format!("{0} {open} {inner} {close} {0}", agent(n)))
    };
    let bodies = [
        repeated(&agent),
        repeated(&|n| format!("phase('{n} {words}'); {}", agent(n))),
        repeated(&|n| format!("if (args.a{n}) {{ {0} }} else {{ {0} }}", agent(n))),
        repeated(&|n| format!("try {{ {0} }} catch {{ {0} }}", agent(n))),
        repeated(&|n| format!("await workflow('jury', {{ claims: args.c{n} }});")),
        format!("await parallel([{}]);", repeated(&|n| format!("async () => {{ {} }},", agent(n)))),
        format!(
            "await pipeline(args, {});",
            repeated(&|n| format!("async () => {{ {} }},", agent(n)))
        ),
        nested("for (const item of args.items) {", "}"),
        nested("await parallel(args.items.map(() => async () => {", "}));"),
    ];
    for body in bodies {
        let source = format!("export const meta = {{ description: '{words}' }}; {body}");
        let brief = outline(&source).brief();
        for columns in [20, 80, 200] {
            let picture = draw::text(&brief, None, columns).to_string();
            assert!(picture.lines().count() <= 100, "{picture}");
            assert!(picture.lines().all(|line| line.chars().count() <= columns), "{picture}");
            assert!(picture.contains('●') || picture.contains('⋮'), "{picture}");
        }
        assert!(draw::mermaid(&brief, None).contains("agent"));
        assert!(draw::svg(&brief, None).contains("agent"));
    }
}
