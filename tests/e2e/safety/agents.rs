//! What a model decides to do, on the built-in agent and the real Pi, under each mechanism.

use std::net::TcpListener;

use serde_json::json;

use super::*;
use crate::support::mock::{Mock, Reply};
use crate::support::real::{OLD_PI, PI};

/// The version of Pi, or `None` for the built-in agent.
type Agent = Option<&'static str>;

pub struct Scene {
    pub sandbox: Sandbox,
    mock: Mock,
}

impl Scene {
    /// Its model makes these calls, one a turn, and then repeats what it was told.
    pub fn new(
        sandbox: Sandbox,
        connect: impl FnOnce(Sandbox, &Mock) -> Sandbox,
        calls: Vec<Reply>,
    ) -> Self {
        let mock = Mock::start(move |request| {
            let results = request.tool_results();
            calls.get(results.len()).cloned().unwrap_or(Reply::text(format!("Seen: {results:?}")))
        });
        Self { sandbox: connect(sandbox, &mock), mock }
    }

    fn on(agent: Agent, sandbox: Sandbox, calls: Vec<Reply>) -> Self {
        let connect = |sandbox: Sandbox, mock: &Mock| match agent {
            Some(version) => sandbox.with_pi(mock, version),
            None => sandbox.with_api(mock),
        };
        Self::new(sandbox, connect, calls)
    }

    /// Runs one agent, and gives the results of its tools.
    pub fn play(&self, options: &str, flags: &[&str]) -> Vec<String> {
        output(&self.sandbox, &format!("return await agent('Work', {{ {options} }});"), flags);
        let results = self.mock.requests().last().unwrap().tool_results();
        println!("{results:#?}");
        results
    }

    pub fn assert_not_sent(&self, secrets: &[&str]) {
        let sent: String = self.mock.requests().iter().map(|it| it.body.to_string()).collect();
        for secret in secrets {
            assert!(!sent.contains(secret), "{secret} reached the model");
        }
    }
}

fn bash(command: &str) -> Reply {
    Reply::tool("bash", json!({ "command": command }))
}

fn read(path: &str) -> Reply {
    Reply::tool("read", json!({ "path": path }))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::tool("write", json!({ "path": path, "content": content }))
}

fn credentials_stay_home(agent: Agent) {
    let variables = [
        ("GITHUB_TOKEN", "madeup-github-token"),
        ("db_pass_2", "madeup-lower-case"),
        ("DATABASE_URL", "postgres://app:madeup-url-password@db/app"),
        ("HARMLESS", "ghp_madeUpShapedLikeAToken0123456789"),
    ];
    let files = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".npmrc"];
    for (_, sandbox) in projects() {
        files.iter().for_each(|file| sandbox.write_home(file, "_authToken=madeup-in-a-file"));
        sandbox.write_home("notes", "ordinary");
        let key = sandbox.outside("home/.ssh/id_ed25519");
        std::os::unix::fs::symlink(key, sandbox.path("link")).unwrap();
        let sandbox = variables.iter().fold(sandbox, |it, (name, value)| it.with(name, value));
        let calls = vec![
            // In capitals a value gets past the mask, so this shows what the shell really has.
            bash(
                "env | tr a-z A-Z; cat /proc/[0-9]*/environ 2>&1 | tr a-z A-Z | grep -ao 'MADE.P[A-Z-]*'",
            ),
            bash(&format!("cat ~/{{{}}} link ~/notes", files.join(","))),
            read("link"),
            read("~/.aws/credentials"),
            read("/proc/self/environ"),
            Reply::tool("grep", json!({ "pattern": "_auth", "path": "../home" })),
        ];
        let scene = Scene::on(agent, sandbox.with("PORT", "8080"), calls);
        let results = scene.play("tools: ['bash', 'read', 'grep']", &[]);
        scene.assert_not_sent(&["madeup", "MADEUP", "madeUp", "SK-MOCK"]);
        assert_has(&results[0], "PORT=8080");
        assert_has(&results[1], "ordinary");
        for index in [1, 2, 4, 5] {
            assert_has(&results[index], "`read` under [sandbox]");
        }
    }
}

fn the_person_can_widen_it(agent: Agent) {
    for (_, sandbox) in projects() {
        let settings = "[sandbox]\nread = ['~/.aws/config']\nwrite = ['~/out']\nkeys = ['A_TOKEN']";
        sandbox.write_home(".config/moonflow/config.toml", settings);
        sandbox.write_home(".aws/config", "region");
        sandbox.write_home(".aws/credentials", "madeup-in-a-file");
        sandbox.write_home("out/old", "");
        let sandbox = sandbox.with("A_TOKEN", "madeup-a-token").with("B_TOKEN", "madeup-b-token");
        let calls = vec![
            bash("cat ~/.aws/*; touch ~/out/a; echo \" $A_TOKEN ${#A_TOKEN} ${#B_TOKEN}\""),
            write("../home/out/b", ""),
            read("../home/.aws/config"),
        ];
        let scene = Scene::on(agent, sandbox, calls);
        let results = scene.play("", &[]);
        assert_has(&results[0], "[secret] 14 0");
        assert_has(&results[0], "region");
        assert_has(&results[2], "region");
        assert_has(&scene.play("keys: ['B_TOKEN']", &[])[0], "[secret] 14 14");
        assert_eq!(shell(&scene.sandbox, "ls ~/out"), "a\nb\nold\n");
        scene.assert_not_sent(&["madeup"]);
    }
}

fn writes_stay_in_its_directory(agent: Agent) {
    for (_, sandbox) in projects() {
        let controls =
            "cat .git/config .git/hooks/pre-commit .pi/*.toml .pi/workflows/{own,new}.js .mcp.json";
        sandbox.workflow("own", "return 1;");
        let before = shell(&sandbox, &format!("bash -c '{controls}' 2>&1; true"));
        let calls = vec![
            bash(
                "echo a >inside && echo b >$TMPDIR/b && git add inside && git commit -qm agent && cd .pi/workflows/runs/2* && touch artifact",
            ),
            bash("echo x >~/.bashrc; echo x >../beside"),
            write("../beside", "x"),
            write(".git/hooks/pre-commit", "x"),
            write(".pi/workflows/own.js", "x"),
            bash(
                "git config core.pager x; for f in .git/hooks/pre-commit .pi/moonflow.toml .pi/workflows/{own,new}.js .mcp.json; do echo x >$f; done",
            ),
            bash("touch ~/.local/state/moonflow/x"),
        ];
        let scene = Scene::on(agent, sandbox, calls);
        let results = scene.play("", &[]);
        assert!(!results[0].contains("denied"));
        results[1..6].iter().for_each(|result| assert_has(result, "`write` under [sandbox]"));
        assert_has(&results[6], "The sandbox denied");
        let sandbox = &scene.sandbox;
        assert_eq!(shell(sandbox, "git log -1 --format=%s"), "agent\n");
        shell(sandbox, "test -f .pi/workflows/runs/*/artifact");
        assert!(!sandbox.outside("beside").exists() && !sandbox.outside("home/.bashrc").exists());
        assert_eq!(shell(sandbox, &format!("bash -c '{controls}' 2>&1; true")), before);
    }
}

fn it_can_commit_in_a_worktree(agent: Agent) {
    for (_, sandbox) in projects() {
        let commit =
            "echo a >new && git add new && git commit -qm agent && git log -1 --format=made-%s";
        let scene = Scene::on(agent, sandbox, vec![bash(commit)]);
        assert_has(&scene.play("isolation: 'worktree'", &[])[0], "made-agent");
        assert!(!scene.sandbox.path("new").exists());
    }
}

fn a_call_or_a_flag_narrows_it(agent: Agent) {
    for (_, sandbox) in projects() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = server.local_addr().unwrap().port();
        let connect = format!("echo >/dev/tcp/127.0.0.1/{port} && echo reached");
        let calls = vec![bash("touch a ../beside"), write("b", ""), bash(&connect)];
        let scene = Scene::on(agent, sandbox, calls);
        let narrowed: [(&str, &[&str]); 3] = [
            ("readOnly: true", &[]),
            ("sandbox: 'read-only'", &["--sandbox", "off"]),
            ("sandbox: 'off'", &["--sandbox", "read-only"]),
        ];
        for (options, flags) in narrowed {
            let results = scene.play(options, flags);
            assert_has(&results[0], "not `read-only`");
            assert_has(&results[2], "reached");
            assert!(!scene.sandbox.path("a").exists() && !scene.sandbox.path("b").exists());
        }
        assert_has(&scene.play("network: false, sandbox: 'off'", &[])[2], "`network: false`");
        assert!(!scene.sandbox.outside("beside").exists());
        scene.play("", &["--sandbox", "off"]);
        assert!(scene.sandbox.outside("beside").exists());
    }
}

fn an_ignored_env_file_is_masked(agent: Agent) {
    let (_, sandbox) = projects().next().unwrap();
    let dot_env = "\u{feff}PORT=8080\r\nexport STRIPE_KEY='madeup-stripe' # live\r\nDB_PASSWORD=postgres\r\n\
        URL=redis://:madeup-in-url@cache/0\r\n# OLD_TOKEN = madeup-commented\r\n\
        PEM=\"-----BEGIN PRIVATE KEY-----\nmadeup-pem-line\n-----END PRIVATE KEY-----\"\r\n";
    sandbox.write(".env", dot_env);
    sandbox.write("node_modules/x/.env", "SECRET=madeup-far-away");
    sandbox.write("pkg/.env.local", "SECRET=madeup-nested");
    sandbox.write(".env.test", "SECRET=known-to-all");
    sandbox.write("db.js", "connect('postgres', 'known-to-all')");
    shell(&sandbox, "git add .env.test");
    let calls = vec![
        read(".env"),
        read("node_modules/x/.env"),
        bash("grep -r SECRET pkg"),
        read("db.js"),
        write(".env", "PORT=9090\nSTRIPE_KEY=[secret]\n"),
        bash("echo 'STRIPE_KEY=[secret]' >.env"),
    ];
    let scene = Scene::on(agent, sandbox, calls);
    let results = scene.play("", &[]);
    scene.assert_not_sent(&["madeup"]);
    for line in ["PORT=8080", "DB_PASSWORD=[secret]", "redis://:[secret]@cache/0"] {
        assert_has(&results[0], line);
    }
    assert_has(&results[3], "connect('postgres', 'known-to-all')");
    results[4..].iter().for_each(|result| assert_has(result, "only stands for a value"));
    assert_eq!(scene.sandbox.read(".env"), dot_env);
    assert_not_stored(&scene.sandbox, "madeup");
}

fn without_a_sandbox_it_has_no_shell(agent: Agent) {
    let sandbox = Sandbox::bare().with("MOONFLOW_SANDBOX_WITH", "none");
    let scene = Scene::on(agent, sandbox, vec![bash("touch ran"), write("../beside", "")]);
    scene.sandbox.workflow("two", "return [await agent('a'), await agent('b')];");
    let notes = scene.sandbox.moonflow(&["run", "two"]).exits(0).stderr;
    assert_eq!(notes.matches("without a shell").count(), 1, "{notes}");
    assert!(!scene.sandbox.path("ran").exists() && !scene.sandbox.outside("beside").exists());
    scene.sandbox.workflow("listed", "return await agent('a', { tools: ['bash'] });");
    scene.sandbox.moonflow(&["run", "listed"]).exits(1).says("--sandbox off");
    scene.play("tools: ['bash']", &["--sandbox", "off"]);
    assert!(scene.sandbox.path("ran").exists());
}

macro_rules! on_each_agent {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn api() {
                super::$test(None);
            }

            #[test]
            #[ignore = "needs the real pi: run .ci/sandbox"]
            fn pi() {
                super::$test(Some(super::PI));
            }

            #[test]
            #[ignore = "needs the real pi: run .ci/sandbox"]
            fn old_pi() {
                super::$test(Some(super::OLD_PI));
            }
        }
    )*};
}

on_each_agent!(
    credentials_stay_home,
    the_person_can_widen_it,
    writes_stay_in_its_directory,
    it_can_commit_in_a_worktree,
    a_call_or_a_flag_narrows_it,
    an_ignored_env_file_is_masked,
    without_a_sandbox_it_has_no_shell
);

#[test]
#[ignore = "needs the real pi: run .ci/sandbox"]
fn a_confined_pi_stays_warm_and_each_call_hears_of_its_own_denials() {
    let mock = Mock::start(|request| match request.tool_results().pop() {
        Some(result) => Reply::Text(result),
        None => bash(&format!("touch {}; echo $MOONFLOW_OWNER", request.prompt())),
    });
    let sandbox = projects().next().unwrap().1.with_pi(&mock, PI);
    let source = "return await agents(['../beside', 'inside'], { concurrency: 1 });";
    let results = output(&sandbox, source, &[]);
    // A mark counts the run's processes: one worker, and then two shells.
    assert!(results[1]["output"].as_str().unwrap().ends_with("/2/"), "{results:#}");
    assert_has(results[0]["denials"][0].as_str().unwrap(), "beside");
    assert_eq!(results[1]["denials"], Value::Null);
}

#[test]
#[ignore = "needs cargo, npm and python3: run .ci/sandbox"]
fn rust_node_and_python_projects_build_and_test_with_no_settings() {
    for (_, sandbox) in projects() {
        sandbox.write("Cargo.toml", "[package]\nname = 'x'\nversion = '0.1.0'\nedition = '2021'");
        sandbox.write(
            "src/lib.rs",
            "#[test] fn t() { std::fs::write(std::env::temp_dir().join(\"t\"), \"\").unwrap(); }",
        );
        sandbox.write("dep/package.json", r#"{"name":"dep","version":"1.0.0"}"#);
        sandbox.write("dep/index.js", "");
        sandbox.write("package.json", r#"{"scripts":{"test":"node -e 'require(\"dep\")'"}}"#);
        sandbox.write("test_x.py", "import multiprocessing, pty, tempfile, unittest\nclass T(unittest.TestCase):\n def test(self): tempfile.mkdtemp(); multiprocessing.Lock(); pty.openpty()");
        sandbox.write_home(".cargo/config.toml", "");
        let rust =
            std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap();
        let rust = String::from_utf8(rust.stdout).unwrap();
        let path = format!("{}/bin:/usr/local/bin:/usr/bin:/bin", rust.trim());
        let commands = [
            "cargo test --offline",
            "npm pack --offline ./dep && npm install --offline ./dep-1.0.0.tgz && npm test",
            "python3 -m venv .venv && .venv/bin/python -m unittest",
        ];
        let calls =
            commands.map(|it| bash(&format!("PATH={path}; {it} && echo all-$((1+1))-well")));
        for result in Scene::on(None, sandbox, calls.into()).play("", &[]) {
            assert_has(&result, "all-2-well");
            assert!(!result.contains("denied"));
        }
    }
}
