//! How branches are related. A branch is a path of `/combinator.item` steps, empty at the root.

use std::collections::HashMap;

/// Its items alone. Editing a script renumbers its combinators, and a loop counts them up.
pub fn items(branch: &str) -> String {
    branch.split('/').filter_map(|step| step.find('.').map(|dot| &step[dot..])).collect()
}

/// Whether two branches part at different items of one combinator.
pub fn are_siblings(one: &str, other: &str) -> bool {
    let parting = one.split('/').zip(other.split('/')).find(|(a, b)| a != b);
    parting.is_some_and(|(a, b)| a.split('.').next() == b.split('.').next())
}

/// The branches that lead to it from the root, and itself.
pub fn lineage(branch: &str) -> impl Iterator<Item = &str> {
    branch.match_indices('/').map(|(at, _)| &branch[..at]).chain([branch])
}

/// A set of branches, counted under each start of their paths that ends with a step or its dot.
#[derive(Default)]
pub struct Branches(HashMap<String, u32>);

impl Branches {
    pub fn add(&mut self, branch: &str) {
        for start in starts(branch) {
            *self.0.entry(start.into()).or_default() += 1;
        }
    }

    /// Whether `branch` is a sibling of them all, and so cannot depend on any.
    pub fn are_all_siblings_of(&self, branch: &str) -> bool {
        let counts: Vec<u32> =
            starts(branch).map(|start| self.0.get(start).copied().unwrap_or(0)).collect();
        counts.chunks(2).all(|pair| match pair {
            [in_caller, in_combinator] => in_caller == in_combinator,
            in_branch => in_branch == [0],
        })
    }
}

/// For `/1.2/3.4`: nothing, `/1`, `/1.2`, `/1.2/3` and all of it.
fn starts(branch: &str) -> impl Iterator<Item = &str> {
    branch.match_indices(['/', '.']).map(|(at, _)| &branch[..at]).chain([branch])
}

#[test]
fn a_set_agrees_with_its_members() {
    let paths = ["", "/1.0", "/1.1", "/1.10", "/2.0", "/1.0/1.0", "/1.0/1.1", "/1.1/2.0", "/11.0"];
    for (one, two) in paths.iter().flat_map(|one| paths.map(|two| (one, two))) {
        let mut set = Branches::default();
        set.add(one);
        set.add(two);
        for branch in paths {
            let expected = are_siblings(one, branch) && are_siblings(two, branch);
            assert_eq!(set.are_all_siblings_of(branch), expected, "{one} {two} {branch}");
        }
    }
}
