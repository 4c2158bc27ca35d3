//! The project's repository, through the `git` program. Names are from the repository's top.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use super::names;
use crate::project::locked;
use crate::project::repository::Repository;

pub struct Git {
    top: PathBuf,
    common_dir: PathBuf,
    /// The project's folder with a `/` after it, or nothing if that is the top.
    pub prefix: String,
    pub is_sha256: bool,
    reader: Mutex<Option<Reader>>,
}

#[derive(Default)]
pub struct Status {
    pub head: Option<String>,
    pub branch: String,
    /// The files that the index holds unlike `head`, each with its mode and id there.
    pub staged: Vec<(String, String)>,
    /// In the index or in `head`, and not the same in both and on the disk.
    pub changed: Vec<String>,
    pub untracked: Vec<String>,
}

/// One `git cat-file` serves all reads, since starting it costs as much as a hundred of them.
struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Git {
    /// `None` also if git is not installed, or ignores the whole of `root`.
    pub fn find(root: &Path) -> Option<Self> {
        let Repository { common_dir, .. } = Repository::around(root)?;
        let facts = ["rev-parse", "--show-object-format", "--show-toplevel"];
        let facts = names::from_bytes(&run(git(root).args(facts), &[]).ok()?);
        let (format, top) = facts.strip_suffix('\n')?.split_once('\n')?;
        let top = names::to_path(top);
        let mut prefix = names::from_path(root.strip_prefix(&top).ok()?);
        if !prefix.is_empty() {
            if run(git(root).args(["check-ignore", "--quiet", "."]), &[]).is_ok() {
                return None;
            }
            prefix.push('/');
        }
        let is_sha256 = format == "sha256";
        Some(Self { top, common_dir, prefix, is_sha256, reader: Mutex::default() })
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = git(&self.top);
        command.args(arguments.iter().map(|argument| names::to_path(argument)));
        command
    }

    /// What a command prints, without the end of its last line.
    pub fn ask(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        line(&mut self.command(arguments), input)
    }

    pub fn head(&self) -> Result<Option<String>> {
        let found = query(&mut self.command(&["rev-parse", "--quiet", "--verify", "HEAD"]), &[])?;
        Ok(String::from_utf8_lossy(&found).lines().next().map(str::to_owned))
    }

    /// Of the project's folder alone.
    pub fn status(&self) -> Result<Status> {
        let listed = self.list(&[
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=all",
        ])?;
        let mut status = Status::default();
        for record in records(&listed).map(names::from_bytes) {
            let after = |fields: usize| record.splitn(fields + 1, ' ').last().map(str::to_owned);
            match record.split(' ').next() {
                Some("1") => {
                    let fields: Vec<&str> = record.splitn(9, ' ').collect();
                    let [_, change, _, _, mode, _, _, id, name] = fields[..] else { continue };
                    status.changed.push(name.into());
                    if !change.starts_with('.') {
                        status.staged.push((name.into(), format!("{mode}:{id}")));
                    }
                }
                Some("u") => status.changed.extend(after(10)),
                // A name that ends with a slash is another repository.
                Some("?") if !record.ends_with('/') => status.untracked.extend(after(1)),
                _ if record.starts_with("# branch.oid ") => {
                    status.head = after(2).filter(|id| id != "(initial)");
                }
                _ if record.starts_with("# branch.head ") => status.branch.extend(after(2)),
                _ => {}
            }
        }
        Ok(status)
    }

    /// Tracked files that may not hold their commit's bytes although git calls them unchanged:
    /// it was told not to look at them, or it converts them.
    pub fn unlike_their_blobs(&self) -> Result<Vec<String>> {
        let mut unlike = Vec::new();
        let mut has_attributes = false;
        for record in records(&run(&mut self.command(&["ls-files", "-z", "-v"]), &[])?) {
            has_attributes |= record.ends_with(b".gitattributes");
            if !record.starts_with(b"H") {
                let name = record.get(2..).map(names::from_bytes);
                unlike.extend(name.filter(|name| self.length_on_disk(name).is_some()));
            }
        }
        let may_convert = has_attributes
            || self.has_setting(r"^core\.(autocrlf|attributesfile)$")?
            || self.has_untracked_attributes();
        if !may_convert {
            return Ok(unlike);
        }
        // A filter may keep a file's length. No other conversion does.
        if self.has_setting(r"^filter\..*\.(clean|smudge|process)$")? {
            let filtered = self.list(&["ls-files", "-z", ":(exclude,attr:!filter)"])?;
            unlike.extend(records(&filtered).map(names::from_bytes));
        }
        if self.head()?.is_some() {
            let blobs = self.list(&["ls-tree", "-r", "-z", "--long", "HEAD"])?;
            unlike.extend(records(&blobs).filter_map(|record| {
                let record = names::from_bytes(record);
                let (facts, name) = record.split_once('\t')?;
                let length: u64 = facts.rsplit(' ').next()?.parse().ok()?;
                (self.length_on_disk(name)? != length).then(|| name.to_owned())
            }));
        }
        Ok(unlike)
    }

    /// Those of `files` that an ignore rule matches.
    pub fn ignored(&self, files: &[String]) -> Result<HashSet<String>> {
        // With a folder before it, no name is taken for a pattern's magic.
        let input: String = files.iter().map(|name| format!("./{name}\0")).collect();
        let mut command = self.command(&["check-ignore", "--no-index", "-z", "--stdin"]);
        let found = query(&mut command, &names::to_bytes(&input))?;
        Ok(records(&found).filter_map(|name| name.get(2..)).map(names::from_bytes).collect())
    }

    pub fn object(&self, id: &str) -> Result<Option<Vec<u8>>> {
        if !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let mut slot = locked(&self.reader);
        let mut reader = slot.take().map_or_else(|| self.start_reader(), Ok)?;
        let object = reader.read(id).context("cannot read from the git repository")?;
        *slot = Some(reader);
        Ok(object)
    }

    fn start_reader(&self) -> Result<Reader> {
        let mut command = self.command(&["cat-file", "--batch"]);
        let mut child = command.stderr(Stdio::null()).spawn().context("cannot start git")?;
        let output = BufReader::new(child.stdout.take().context("git has no output")?);
        Ok(Reader { child, output })
    }

    /// Runs a command on the project's folder.
    fn list(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.command(arguments);
        if !self.prefix.is_empty() {
            command.arg(names::to_path(&format!(":(literal){}", self.prefix)));
        }
        run(&mut command, &[])
    }

    fn length_on_disk(&self, name: &str) -> Option<u64> {
        self.top.join(names::to_path(name)).symlink_metadata().ok().map(|file| file.len())
    }

    fn has_setting(&self, pattern: &str) -> Result<bool> {
        Ok(!query(&mut self.command(&["config", "--get-regexp", pattern]), &[])?.is_empty())
    }

    fn has_untracked_attributes(&self) -> bool {
        let settings = crate::project::env_path("XDG_CONFIG_HOME")
            .or_else(|| Some(std::env::home_dir()?.join(".config")));
        let personal = settings.map(|dir| dir.join("git/attributes"));
        let local = [self.common_dir.join("info/attributes"), self.top.join(".gitattributes")];
        local.into_iter().chain(personal).any(|file| file.exists())
    }
}

impl Reader {
    fn read(&mut self, id: &str) -> Result<Option<Vec<u8>>> {
        let input = self.child.stdin.as_mut().context("git takes no input")?;
        input.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        ensure!(self.output.read_line(&mut header)? > 0, "git ended early");
        let Some(length) = header.split_whitespace().nth(2) else { return Ok(None) };
        let mut object = vec![0; length.parse::<usize>()? + 1];
        self.output.read_exact(&mut object)?;
        object.pop();
        Ok(Some(object))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// Takes no lock that it can do without, runs no hook, and fetches nothing. It has its own process
/// group, since git that is interrupted halfway leaves a lock behind.
pub fn git(dir: &Path) -> Command {
    let mut command = Command::new("git");
    for setting in ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.fileMode=true"] {
        command.args(["-c", setting]);
    }
    // These are set when moonflow itself is started by a hook.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"] {
        command.env_remove(variable);
    }
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.current_dir(dir).process_group(0);
    command
}

/// The person may have told git no name, and these commits are not theirs.
pub fn as_moonflow(command: &mut Command) -> &mut Command {
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "moonflow");
        command.env(format!("GIT_{role}_EMAIL"), "moonflow@localhost");
    }
    command
}

pub fn line(command: &mut Command, input: &[u8]) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command, input)?).trim_end_matches('\n').to_owned())
}

pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    finish(command, input, &[0])
}

/// For the commands that exit with 1 when they find nothing.
fn query(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    finish(command, input, &[0, 1])
}

fn finish(command: &mut Command, input: &[u8], good_codes: &[i32]) -> Result<Vec<u8>> {
    let mut child = command.spawn().context("cannot start git")?;
    let stdin = if input.is_empty() { None } else { child.stdin.take() };
    let Output { status, stdout, stderr } = std::thread::scope(|threads| {
        if let Some(mut stdin) = stdin {
            threads.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    })?;
    let mut words = command.get_args().map(OsStr::to_string_lossy);
    ensure!(
        status.code().is_some_and(|code| good_codes.contains(&code)),
        "git {} failed: {}",
        words.find(|word| !word.contains('=') && word != "-c").unwrap_or_default(),
        String::from_utf8_lossy(&stderr).trim()
    );
    Ok(stdout)
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}
