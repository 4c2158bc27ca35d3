//! The parts from which workflows are made. One follows another, and within each no two calls
//! that run at once use the same file, so a clean run has only one outcome.

const OPENING: &str = r"
const files = await listFiles('src'), out = [];
const review = (f, tag) => agent(`review ${f} #${tag}`, { tools: ['read'] });
const fix = (f, tag) => agent(`fix ${f} #${tag}`);
const hasBug = (review) => review != null && review[0] !== '0';
const mend = async (f, tag) => {
  const found = await review(f, tag);
  return [found, hasBug(found) ? await fix(f, tag) : null];
};
";

pub const SUB_WORKFLOW: &str = "const found = await agent(`review ${args.file} #${args.tag}`);
    return [found, await agent(`fix ${args.file} #${args.tag}`)];";

/// `TAG` makes a stage's calls its own, and `ONE` and `TWO` are two of the files.
const STAGES: [&str; 30] = [
    "out.push(await pipeline(files, (f) => review(f, 'TAG'), (r, f) => hasBug(r) ? fix(f, 'TAG') : r));",
    "out.push(await parallel(files.map((f) => () => review(f, 'TAG'))));",
    "out.push(await Promise.all([ONE, TWO].map((f) => fix(f, 'TAG'))));",
    "{ const left = [...files], done = {};
       const work = async () => { for (let f; (f = left.shift()); ) done[f] = await mend(f, 'TAG'); };
       await Promise.all([work(), work()]);
       out.push(files.map((f) => done[f])); }",
    "for (const f of files) out.push(await mend(f, 'TAG'));",
    "for (let i = 0; i < files.length; i += 2)
       out.push(await Promise.all(files.slice(i, i + 2).map((f) => mend(f, 'TAG'))));",
    "out.push(await Promise.all([ONE, TWO].map((file) => workflow('part', { file, tag: 'TAG' }))));",
    "out.push(await parallel(files.map((f) => () => agent(`shell cat ${f} | grep -c BUG || true #TAG`))));",
    "out.push(await agent('shell bash tests.sh || true #TAG'));",
    "out.push((await bash('bash tests.sh # TAG', { remote: true })).stdout);",
    "{ const list = (await bash('grep -l BUG src/*', { remote: true })).stdout.split('\\n').filter(Boolean);
       out.push(await parallel(list.map((f) => () => fix(f, 'TAG')))); }",
    "out.push(await agent(`bump ${ONE} ${TWO} #TAG`));",
    "out.push(await Promise.all([ONE, TWO].map((f) => agent(`bump ${f} #TAG`))));",
    "await writeFile('made/TAG', 'a=BUG\\n'); out.push(await fix('made/TAG', 'TAG'));",
    "await agent('write made/deep/TAG text #TAG'); out.push(await agent('list made #TAG'));",
    "await parallel(files.map((f) => async () => appendFile('log', `TAG ${await review(f, 'TAG')}\\n`)));",
    "out.push((await race([1, 2].map((n) => () => agent(`review ${ONE} #TAG racer ${n}`)))).winner);",
    "await writeFile('TAG/old/a', 'a=BUG'); out.push(await review(ONE, 'TAG'));
     await bash('sleep 0.05; env true'); await bash('mv TAG/old TAG/new'); out.push(await fix('TAG/new/a', 'TAG'));",
    "out.push(await agent('search BUG #TAG'));",
    "out.push(await agent(`say ${(await readFile(ONE)).split('BUG').length} #TAG`, { tools: [] }));",
    "await bash(`sed -i s/slot2=fine/slot2=BUG/ ${ONE} ${TWO} # TAG`, { remote: true });",
    "await writeArtifact('TAG.txt', `${await review(ONE, 'TAG')}`);
     out.push((await bash(`cat ${runDir}/TAG.txt`)).stdout);",
    "for (const f of [ONE, TWO]) {
       out.push(await mend(f, 'TAG'));
       await bash(`git add ${f} && git commit -q --allow-empty -m 'TAG ${f}'`);
     }",
    "await bash('git add src && git commit -q --allow-empty -m TAG');",
    "for (const f of [ONE, TWO]) {
       out.push(await review(f, 'TAG'));
       await bash(`bash open-issue.sh TAG-${f}`, { remote: true }).catch(() => log('cut off'));
     }",
    "out.push(await pipeline([ONE, TWO], async (f) => {
       const tree = await worktree({ name: `TAG ${f}` });
       const fixed = await agent(`fix ${f} #TAG`, { cwd: tree.path });
       return [fixed, await agent(`bump ${f} #TAG`, { cwd: tree.path }), (await tree.merge()).ok];
     }));",
    "for (const it of await agents([ONE, TWO].map((f) => `bump ${f} #TAG`), { isolation: 'worktree' }))
       out.push((await it.worktree?.merge())?.files);",
    "{ const mark = await checkpoint();
       await agent(`bump ${ONE} ${TWO} #TAG`);
       out.push(await review(ONE, 'TAG'), await mark.restore([ONE])); }",
    "verdict(true);
     out.push((await workflow('large-migration', {
       instruction: 'TAG', files, batchSize: 2, verifyCmd: 'env true # TAG',
     })).counts);",
    "verdict(true);
     out.push((await workflow('bug-verify', {
       bugs: [ONE, TWO].map((file) => ({ id: `TAG ${file}`, claim: 'TAG', file })),
     })).counts);",
];

#[derive(Clone)]
pub struct Stage {
    text: &'static str,
    tag: String,
    files: (usize, usize),
}

impl Stage {
    pub fn random(random: &mut fastrand::Rng, files: usize) -> Self {
        let one = random.usize(..files);
        let two = (one + random.usize(1..files)) % files;
        let tag = std::iter::repeat_with(|| random.lowercase()).take(5).collect();
        Self { text: STAGES[random.usize(..STAGES.len())], tag, files: (one, two) }
    }
}

pub fn script(stages: &[Stage]) -> String {
    let text = |stage: &Stage| {
        let (one, two) = (format!("files[{}]", stage.files.0), format!("files[{}]", stage.files.1));
        stage.text.replace("TAG", &stage.tag).replace("ONE", &one).replace("TWO", &two) + "\n"
    };
    let stages: String = stages.iter().map(text).collect();
    format!(
        "{OPENING}{stages}return [out, await agent(`say ${{JSON.stringify(out)}}`, {{ tools: [] }})];"
    )
}
