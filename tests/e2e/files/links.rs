//! Resumes of calls that went through symbolic links.

use serde_json::json;

use super::world::{World, output, source};

fn point(world: &World, link: &str, target: &str) {
    std::fs::remove_file(world.sandbox.path(link)).ok();
    std::os::unix::fs::symlink(target, world.sandbox.path(link)).unwrap();
}

#[test]
fn what_was_read_through_a_link_is_read_again_once_the_link_leads_elsewhere() {
    for (path, link, before, after) in [
        ("link", "link", "a/f", "b/f"),
        ("dir/f", "dir", "a", "b"),
        ("outer", "link", "a/f", "b/f"),
    ] {
        let world = World::new([("a/f", source(&[])), ("b/f", source(&[0]))]);
        point(&world, link, before);
        point(&world, "outer", "link");
        world.sandbox.commit_all();
        let script = format!(
            "return [(await agent('review {path}'))[0], (await readFile('{path}')).includes('BUG'),
                     (await bash('cat {path}')).stdout.includes('BUG')]"
        );
        assert_eq!(output(world.run(&script)), json!(["0", false, false]));
        point(&world, link, after);
        assert_eq!(output(world.resume(&["--force"])), json!(["1", true, true]), "{path}");
    }
}

#[test]
fn a_read_that_runs_again_follows_a_link_as_the_script_had_it_then() {
    let world = World::new([("a", "old"), ("b", "other")]);
    let script = "await bash('/bin/ln -s a link', {reads: []});
        const text = await readFile('link');
        await bash('/bin/ln -sf b link', {reads: []});
        return text";
    assert_eq!(output(world.run(script)), "old");
    world.sandbox.write("a", "new");
    assert_eq!(output(world.resume(&["--force"])), "new");
}

#[test]
fn a_link_in_an_ignored_folder_can_be_put_back() {
    let world = World::new([("a", "old"), ("b", "other"), (".gitignore", "out/"), ("out/x", "")]);
    let script = "await bash('/bin/ln -sfn ../a out/link', {once: false});
        const first = await readFile('out/link');
        await bash('/bin/ln -sfn ../b out/link', {once: false});
        return [first, await readFile('out/link')]";
    assert_eq!(output(world.run(script)), json!(["old", "other"]));
    world.sandbox.write("a", "new");
    assert_eq!(output(world.resume(&["--force"])), json!(["new", "other"]));
}

#[test]
fn a_file_that_was_missing_is_read_once_a_link_to_a_folder_leads_to_it() {
    let world = World::new([("real/f", "found")]);
    let script =
        "return [await readFile('link/f').catch(() => ''), (await bash('cat link/f')).stdout]";
    assert_eq!(output(world.run(script)), json!(["", ""]));
    point(&world, "link", "real");
    assert_eq!(output(world.resume(&["--force"])), json!(["found", "found"]));
}

#[test]
fn a_write_in_a_worktree_that_is_made_again_goes_through_its_link() {
    let world = World::new([("a", "old")]);
    point(&world, "link", "a");
    world.sandbox.commit_all();
    let script = "const tree = await worktree();
        await writeFile(`${tree.path}/link`, 'first');
        return (await tree.merge()).files";
    assert_eq!(output(world.run(script)), json!(["a"]));
    world.replace(".pi/workflows/w.js", "first", "second");
    assert_eq!(output(world.resume(&["--force"])), json!(["a"]));
    assert!(world.sandbox.path("link").is_symlink());
    assert_eq!(world.sandbox.read("a"), "second");
}

#[test]
fn an_agent_has_read_the_target_of_a_link_that_only_its_worktree_has() {
    let world = World::new([("a", source(&[]))]);
    let script = "const tree = await worktree();
        await bash('/bin/ln -s a link', {cwd: tree.path, once: false});
        return (await agent('review link', {cwd: tree.path}))[0]";
    assert_eq!(output(world.run(script)), "0");
    world.sandbox.write("a", source(&[0]));
    assert_eq!(output(world.resume(&["--force"])), "1");
}

#[test]
fn a_command_that_read_a_folder_has_read_what_the_links_in_it_lead_to() {
    let world = World::new([("a", "old"), ("b", ""), ("dir/x", "")]);
    point(&world, "dir/link", "../a");
    let script =
        "return [(await bash('cat dir/*')).stdout, (await bash('grep -Rh . dir')).stdout.trim()]";
    assert_eq!(output(world.run(script)), json!(["old", "old"]));
    world.sandbox.write("b", "unread");
    assert_eq!(world.resume(&["--force"]).exits(0).json()["cachedCalls"], 2);
    world.sandbox.write("a", "new");
    assert_eq!(output(world.resume(&["--force"])), json!(["new", "new"]));
}
