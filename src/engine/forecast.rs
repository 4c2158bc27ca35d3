//! What a resume can say of itself before its script has run.

use std::collections::BTreeMap;

use super::Setup;
use super::history::History;
use super::looks::Comparison;
use super::person::Unmerged;
use super::records::{Records, rank};
use super::reusing::{Reason, flaw};
use super::tree::Tree;
use crate::model::files::Contents;
use crate::model::format::count;
use crate::model::{Call, CallKind, Spend, Standing};

const MOST_REASONS: usize = 8;

/// Which records can be reused, and which will not be, why, and what they cost the last time. It
/// takes the script to ask for the same calls in the same order.
pub fn forecast(
    setup: &Setup,
    records: &Records,
    history: &History,
    contents: &dyn Contents,
) -> Vec<String> {
    let is_checked = history.has_news_from_the_person();
    let mut unmerged = Unmerged::of(history, records);
    let mut tree = Tree::new(history.clone(), contents);
    super::person::rewind(&mut tree, &mut unmerged);

    let newest = records.all().map(|call| call.asked_in).max().unwrap_or(0);
    let since = history.last_divergence().min(newest.saturating_sub(1));
    let mut calls: Vec<&Call> = records.unasked().filter(|it| it.asked_in >= since).collect();
    calls.sort_by_key(|call| rank(call));

    let (mut reusable, mut on_workers) = (0_u32, 0_u32);
    let mut reruns = BTreeMap::<(Reason, &str), (u32, Spend)>::new();
    for latest in calls {
        let reason_against = |call: &Call| {
            let changed = || {
                let is_checked = is_checked
                    || call.journal.standing == Standing::Borrowed
                    || call.id != latest.id;
                let comparison = Comparison { tree: &tree, own_files: &setup.own_files };
                (is_checked && !setup.keep_stale).then(|| comparison.change(call))?
            };
            flaw(call, setup, records)
                .or_else(|| history.restarted_file(call.id).cloned().map(Reason::Restarted))
                .or_else(changed)
        };
        let mut answers =
            records.line_of(latest.journal.slot).into_iter().flat_map(|it| records.answers(it));
        let (call, reason) = match answers.find(|call| reason_against(call).is_none()) {
            Some(usable) => (usable, None),
            None => (latest, reason_against(latest)),
        };
        if let (true, Ok(patched)) = (call.is_done(), tree.patch(call)) {
            tree.apply(patched, call.id);
            unmerged.merge_after(Some(call.journal.slot), &mut tree);
        }
        let noun = match call.kind {
            CallKind::Agent => "agent call",
            CallKind::Bash => "command",
            _ => continue,
        };
        match reason {
            None => reusable += u32::from(call.kind == CallKind::Agent),
            Some(Reason::Unfinished) if setup.is_remote => on_workers += 1,
            Some(reason) => {
                let (number, spend) = reruns.entry((reason, noun)).or_default();
                *number += 1;
                *spend += Call { inherited: false, ..call.clone() }.spend();
            }
        }
    }

    let mut lines = Vec::new();
    if reusable > 0 {
        lines.push(format!("{} can be reused.", count(reusable, "agent result")));
    }
    if on_workers > 0 {
        let calls = count(on_workers, "call");
        lines.push(format!("{calls} had not finished. What workers have done since is collected."));
    }
    let words = |what: &str, number: u32, spend: Spend, noun: &str| {
        let cost = if spend.tokens > 0 { format!(", last time {spend}") } else { String::new() };
        format!("Not reused, as {what}: {}{cost}.", count(number, noun))
    };
    let mut rest = (0, Spend::default());
    for (index, ((reason, noun), (number, spend))) in reruns.into_iter().enumerate() {
        if index < MOST_REASONS {
            lines.push(words(&reason.to_string(), number, spend, noun));
        } else {
            rest.0 += number;
            rest.1 += spend;
        }
    }
    if rest.0 > 0 {
        lines.push(words("other files have changed", rest.0, rest.1, "call"));
    }
    lines
}
