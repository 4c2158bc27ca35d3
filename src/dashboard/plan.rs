use super::sheet::Sheet;
use crate::{
    catalog::Workflow,
    project::Project,
    report::ledger::Ledger,
    store::{Run, Store},
};
pub type NodeId = u32;
pub struct Drawing;
impl Drawing {
    pub fn of_run(_: &Project, _: &Store, _: &Run) -> Self {
        Self
    }
    pub fn of_workflow(_: &Project, _: &Workflow) -> Self {
        Self
    }
    pub fn lay_over(&mut self, _: &Ledger) {}
    pub fn calls_at(&self, _: NodeId) -> Vec<u32> {
        vec![]
    }
    pub fn draw(&mut self, _: &mut Sheet) {}
}
pub fn detach(_: &Project, _: &[std::ffi::OsString], _: Option<&str>) -> anyhow::Result<String> {
    anyhow::bail!("no")
}
