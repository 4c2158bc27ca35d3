//! The top level of a file: its form, its `meta`, and how it starts.

use moonflow_graphs::plan::{
    BindingKind, Edge, Expr, ExprKind, Form, FunctionId, FunctionKind, Key, Pattern, Span, Step,
    Variable,
};
use swc_ecma_ast as ast;

use super::function::{Body, Outline};
use super::scope::{Name, ScopeKind};
use super::{Cursor, Lowerer, span_of};
use crate::diagnostic::{Code, Finding};

pub fn import(span: Span) -> Finding {
    let help = "primitives such as `agent`, `readFile` and `bash` are globals; copy in other code";
    Code::Import.at(span, "a workflow cannot import modules", help)
}

fn import_of(module: &str, span: Span) -> Finding {
    let name = module.trim_start_matches("node:").split('/').next().unwrap_or_default();
    let instead = match name {
        "fs" => {
            "use `await readFile(path)`, `await writeFile(path, text)` and `await listFiles(dir)`"
        }
        "child_process" | "execa" => "use `const { stdout } = await bash(command)`",
        "path" => "join paths with a template, as in `${dir}/${file}`",
        "crypto" | "url" | "buffer" => "use the globals `crypto`, `URL` and `Buffer`",
        "zod" => "write each `schema` as a JSON Schema object",
        "." | ".." => "copy that code in, or run it with `await workflow({ scriptPath })`",
        _ => "use `agent`, `parallel` and the other primitives as globals; copy in other code",
    };
    Finding { help: format!("delete this line, and {instead}"), ..import(span) }
}

fn other_export(span: Span) -> Finding {
    let message = "a workflow can export only `meta` and one default";
    Code::Export.at(span, message, "remove this `export`")
}

/// A default export that has been met, and is evaluated once the rest of the file has run.
enum Exported<'a> {
    Name(&'a ast::Ident),
    Function(Outline<'a>),
    Evaluated(Variable),
}

#[derive(Default)]
struct Exports<'a> {
    meta: Option<Expr>,
    default: Option<(Exported<'a>, Span)>,
}

fn statements(module: &ast::Module) -> impl Iterator<Item = &ast::Stmt> {
    module.body.iter().filter_map(ast::ModuleItem::as_stmt)
}

/// The value in `module.exports = value`.
fn module_exports(statement: &ast::Stmt) -> Option<&ast::Expr> {
    let assignment = statement.as_expr()?.expr.as_assign()?;
    let target = assignment.left.as_simple()?.as_member()?;
    (target.obj.is_ident_ref_to("module") && target.prop.is_ident_with("exports"))
        .then_some(&assignment.right)
}

fn meta_literal(export: &ast::ExportDecl) -> Option<&ast::Expr> {
    let [only] = export.decl.as_var()?.decls.as_slice() else { return None };
    only.init.as_deref().filter(|_| only.name.as_ident().is_some_and(|name| name.sym == "meta"))
}

/// The function that the file declares under this name.
fn declared_function<'a>(module: &'a ast::Module, name: &str) -> Option<Outline<'a>> {
    statements(module).find_map(|statement| match statement.as_decl()? {
        ast::Decl::Fn(declared) if declared.ident.sym == name => {
            Some(Outline::of(&declared.function, name.into(), FunctionKind::Plain))
        }
        ast::Decl::Var(variables) => {
            let is_named = |target: &ast::Pat| target.as_ident().is_some_and(|id| id.sym == name);
            let declarator = variables.decls.iter().find(|one| is_named(&one.name))?;
            Outline::of_value(declarator.init.as_deref()?, name)
        }
        _ => None,
    })
}

fn function_in<'a>(module: &'a ast::Module, value: &'a ast::Expr) -> Option<Outline<'a>> {
    match value.unwrap_parens() {
        ast::Expr::Ident(name) => declared_function(module, &name.sym),
        other => Outline::of_value(other, ""),
    }
}

/// The entry function, where it is written in the export or named by it.
fn entry_function(module: &ast::Module) -> Option<Outline<'_>> {
    let by_default = module.body.iter().find_map(|item| match item.as_module_decl()? {
        ast::ModuleDecl::ExportDefaultExpr(export) => Some(function_in(module, &export.expr)),
        ast::ModuleDecl::ExportDefaultDecl(export) => {
            Some(export.decl.as_fn_expr().map(|it| Outline::of_expression(it, "".into())))
        }
        _ => None,
    });
    by_default.unwrap_or_else(|| {
        let exported = statements(module).filter_map(module_exports).last()?;
        let properties = exported.as_object().into_iter().flat_map(|object| &object.props);
        let is_default = |key: &ast::PropName| key.as_ident().is_some_and(|k| k.sym == "default");
        let member = properties.filter_map(|p| p.as_prop()).find_map(|p| match &**p {
            ast::Prop::KeyValue(pair) if is_default(&pair.key) => function_in(module, &pair.value),
            ast::Prop::Method(method) if is_default(&method.key) => {
                let outline = Outline::of(&method.function, "".into(), FunctionKind::Method);
                Some(Outline { span: span_of(p), ..outline })
            }
            _ => None,
        });
        function_in(module, exported).or(member).or_else(|| declared_function(module, "main"))
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn file(&mut self, module: &'a ast::Module) -> (Form, Option<Expr>) {
        let span = Span { start: 0, end: self.text.len() as u32 };
        let outline = Outline::new("".into(), FunctionKind::Plain, span, Body::Statements(&[]));
        self.add_function(&Outline { is_async: true, ..outline }, None);
        if let Some(entry) = entry_function(module) {
            self.context.expect_entry(&entry);
        }
        let (mut exports, mut form) = (Exports::default(), Form::Script);
        let entry = self.node(span, |this, entry| {
            let at = &mut Cursor::new(entry, Edge::Body);
            this.names.open(ScopeKind::Body);
            module.body.iter().for_each(|item| this.declare_item(item));
            for item in &module.body {
                match item {
                    ast::ModuleItem::Stmt(statement) => this.statement(at, statement),
                    ast::ModuleItem::ModuleDecl(item) => this.module_item(at, item, &mut exports),
                }
            }
            form = this.start(at, module, exports.default.take());
            this.function_mut(FunctionId::FILE).body_scope = this.names.close();
            Step::Entry(FunctionId::FILE)
        });
        self.function_mut(FunctionId::FILE).entry = entry;
        (form, exports.meta)
    }

    /// Refused imports and exports declare their names too, so that their uses are not errors.
    fn declare_item(&mut self, item: &'a ast::ModuleItem) {
        use ast::{DefaultDecl, ModuleDecl};
        match item {
            ast::ModuleItem::Stmt(statement) => self.declare_in_body(statement),
            ast::ModuleItem::ModuleDecl(ModuleDecl::Import(import)) => {
                for specifier in &import.specifiers {
                    self.declare_var(specifier.local(), BindingKind::Var);
                }
            }
            ast::ModuleItem::ModuleDecl(ModuleDecl::ExportDecl(export)) => {
                if meta_literal(export).is_none() {
                    self.declare(&export.decl);
                }
            }
            ast::ModuleItem::ModuleDecl(ModuleDecl::ExportDefaultDecl(export)) => {
                match &export.decl {
                    DefaultDecl::Fn(ast::FnExpr { ident: Some(name), .. }) => {
                        self.declare_var(name, BindingKind::Function);
                    }
                    DefaultDecl::Class(ast::ClassExpr { ident: Some(name), .. }) => {
                        self.declare_name(name, BindingKind::Let);
                    }
                    _ => {}
                }
            }
            ast::ModuleItem::ModuleDecl(_) => {}
        }
    }

    fn module_item(
        &mut self,
        at: &mut Cursor,
        item: &'a ast::ModuleDecl,
        exports: &mut Exports<'a>,
    ) {
        let span = span_of(item);
        let exported = match item {
            ast::ModuleDecl::Import(import) => {
                return self.findings.push(import_of(&import.src.value.to_string_lossy(), span));
            }
            ast::ModuleDecl::ExportDecl(export) => return self.named_export(at, export, exports),
            ast::ModuleDecl::ExportDefaultDecl(export) => self.default_declaration(at, export),
            ast::ModuleDecl::ExportDefaultExpr(ast::ExportDefaultExpr { expr, .. }) => {
                match Outline::of_value(expr, "default") {
                    Some(function) => Exported::Function(function),
                    None => self.hold(at, span, |this| this.named_expr(expr, || "default".into())),
                }
            }
            _ => return self.findings.push(other_export(span)),
        };
        if exports.default.replace((exported, span)).is_some() {
            self.findings.push(other_export(span));
        }
    }

    fn named_export(
        &mut self,
        at: &mut Cursor,
        export: &'a ast::ExportDecl,
        exports: &mut Exports,
    ) {
        let Span { start, .. } = span_of(export);
        let keyword = Span { start, end: start + "export".len() as u32 };
        let Some(literal) = meta_literal(export) else {
            self.findings.push(other_export(keyword));
            return self.declaration(at, &export.decl);
        };
        if exports.meta.replace(self.expr(literal)).is_some() {
            self.findings.push(other_export(keyword));
        }
    }

    fn default_declaration(
        &mut self,
        at: &mut Cursor,
        export: &'a ast::ExportDefaultDecl,
    ) -> Exported<'a> {
        let span = span_of(export);
        match &export.decl {
            ast::DefaultDecl::Fn(ast::FnExpr { ident: Some(name), function }) => {
                self.hoisted_function(name, function);
                Exported::Name(name)
            }
            ast::DefaultDecl::Fn(it) => {
                Exported::Function(Outline::of_expression(it, "default".into()))
            }
            ast::DefaultDecl::Class(ast::ClassExpr { ident: Some(name), class }) => {
                self.class_declaration(at, name, class);
                Exported::Name(name)
            }
            ast::DefaultDecl::Class(it) => self.hold(at, span, |this| Expr {
                kind: this.class(None, &it.class, "default".into()),
                span,
            }),
            ast::DefaultDecl::TsInterfaceDecl(_) => self.hold(at, span, |t| t.not_javascript(span)),
        }
    }

    /// Evaluates a default export where it stands, into a constant that no script can name.
    fn hold(
        &mut self,
        at: &mut Cursor,
        span: Span,
        value: impl FnOnce(&mut Self) -> Expr,
    ) -> Exported<'a> {
        let binding = self.bind(Name::Public("default"), BindingKind::Const, span);
        let variable = Variable { binding, may_be_uninitialised: false };
        let target = Pattern::Place(Expr { kind: ExprKind::Variable(variable), span });
        self.push(at, span, |this, _| Step::Declare { target, value: Some(value(this)) });
        Exported::Evaluated(variable)
    }

    /// Adds the step that calls the entry function, if the file exports one.
    fn start(
        &mut self,
        at: &mut Cursor,
        module: &ast::Module,
        default: Option<(Exported<'a>, Span)>,
    ) -> Form {
        if let Some((exported, span)) = default {
            self.push(at, span, |this, _| {
                let kind = match exported {
                    Exported::Name(name) => this.identifier(name).kind,
                    Exported::Function(outline) => ExprKind::Function(this.function(outline)),
                    Exported::Evaluated(variable) => ExprKind::Variable(variable),
                };
                Step::Start { exported: Expr { kind, span }, main: None }
            });
            return Form::DefaultExport;
        }
        let assignment = statements(module).filter(|s| module_exports(s).is_some()).last();
        let is_shadowed = self.names.lookup(Name::Public("module")).is_some();
        let Some(span) = assignment.filter(|_| !is_shadowed).map(span_of) else {
            self.context.entry = None;
            return Form::Script;
        };
        self.push(at, span, |this, _| {
            let object = Box::new(Expr { kind: ExprKind::Global("module".to_owned()), span });
            let key = Box::new(Key::Named("exports".into()));
            let exported = Expr { kind: ExprKind::Member { object, key, optional: false }, span };
            let main = this.names.lookup(Name::Public("main"));
            let main = main.map(|main| Expr { kind: ExprKind::Variable(this.refer(main)), span });
            Step::Start { exported, main }
        });
        Form::ModuleExports
    }
}
