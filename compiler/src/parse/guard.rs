//! Stops swc's parser, which has no limit of its own, by ending its input early.

use std::cell::Cell;

use moonflow_graphs::plan::MAX_DEPTH;
use swc_common::{BytePos, Span};
use swc_ecma_ast::EsVersion;
use swc_ecma_parser::error::Error;
use swc_ecma_parser::input::Tokens;
use swc_ecma_parser::unstable::{Token, TokenAndSpan, TokenFlags, TokenValue};
use swc_ecma_parser::{Context, Lexer, SyntaxFlags};

const READS_PER_BYTE: u32 = 8;

#[derive(Clone)]
pub struct Guard<'a> {
    lexer: Lexer<'a>,
    /// The parser must leave this much of the stack.
    reserve: usize,
    /// For each open brace, the length of its latest `else if` chain: swc takes quadratic time
    /// over one.
    chains: Vec<usize>,
    previous: Token,
    /// The parser reads some tokens again, and nesting must not multiply that without end.
    tokens_left: u32,
    stopped_at: &'a Cell<Option<Span>>,
}

impl<'a> Guard<'a> {
    pub fn new(lexer: Lexer<'a>, stack: usize, stopped_at: &'a Cell<Option<Span>>) -> Self {
        let reserve = stacker::remaining_stack().unwrap_or(0).saturating_sub(stack);
        let tokens_left = lexer.end_pos().0.saturating_mul(READS_PER_BYTE);
        Self { lexer, reserve, tokens_left, chains: vec![0], previous: Token::Semi, stopped_at }
    }

    fn is_too_deep(&mut self, token: Token) -> bool {
        let previous = std::mem::replace(&mut self.previous, token);
        match (token, self.chains.as_mut_slice()) {
            (Token::LBrace | Token::TemplateHead, _) => self.chains.push(0),
            (Token::RBrace, [_, _, ..]) => drop(self.chains.pop()),
            (Token::If, [.., chain]) => {
                *chain = if previous == Token::Else { *chain + 1 } else { 0 };
                return *chain > MAX_DEPTH;
            }
            _ => {}
        }
        self.tokens_left = self.tokens_left.saturating_sub(1);
        self.tokens_left == 0 || stacker::remaining_stack().is_some_and(|left| left < self.reserve)
    }
}

macro_rules! forward {
    ($(fn $name:ident(&self $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {
        $(fn $name(&self $(, $argument: $type)*) $(-> $result)? {
            Tokens::$name(&self.lexer $(, $argument)*)
        })*
    };
    ($(fn $name:ident(&mut self $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {
        $(fn $name(&mut self $(, $argument: $type)*) $(-> $result)? {
            Tokens::$name(&mut self.lexer $(, $argument)*)
        })*
    };
}

impl<'a> Tokens for Guard<'a> {
    type Checkpoint = <Lexer<'a> as Tokens>::Checkpoint;

    fn next_token(&mut self) -> TokenAndSpan {
        let next = self.lexer.next_token();
        if self.stopped_at.get().is_none() {
            if !self.is_too_deep(next.token) {
                return next;
            }
            self.stopped_at.set(Some(next.span));
        }
        TokenAndSpan { token: Token::Eof, ..next }
    }

    fn rescan_template_token(&mut self, start: BytePos, is_first: bool) -> TokenAndSpan {
        let next = self.lexer.rescan_template_token(start, is_first);
        if next.token == Token::TemplateMiddle {
            self.chains.push(0);
        }
        next
    }

    fn update_token_flags(&mut self, update: impl FnOnce(&mut TokenFlags)) {
        self.lexer.update_token_flags(update);
    }

    forward! {
        fn ctx(&self) -> Context;
        fn syntax(&self) -> SyntaxFlags;
        fn target(&self) -> EsVersion;
        fn checkpoint_save(&self) -> Self::Checkpoint;
        fn read_string(&self, span: Span) -> &str;
        fn start_pos(&self) -> BytePos;
        fn end_pos(&self) -> BytePos;
        fn has_errors(&self) -> bool;
        fn diagnostic_checkpoint_save(&self) -> (usize, usize);
        fn token_flags(&self) -> TokenFlags;
        fn clone_token_value(&self) -> Option<TokenValue>;
        fn get_token_value(&self) -> Option<&TokenValue>;
    }

    forward! {
        fn set_ctx(&mut self, context: Context);
        fn ctx_mut(&mut self) -> &mut Context;
        fn checkpoint_load(&mut self, checkpoint: Self::Checkpoint);
        fn set_expr_allowed(&mut self, allow: bool);
        fn set_next_regexp(&mut self, start: Option<BytePos>);
        fn add_error(&mut self, error: Error);
        fn add_module_mode_error(&mut self, error: Error);
        fn take_errors(&mut self) -> Vec<Error>;
        fn diagnostic_checkpoint_load(&mut self, checkpoint: (usize, usize));
        fn take_script_module_errors(&mut self) -> Vec<Error>;
        fn take_token_value(&mut self) -> Option<TokenValue>;
        fn set_token_value(&mut self, value: Option<TokenValue>);
        fn first_token(&mut self) -> TokenAndSpan;
        fn scan_jsx_token(&mut self) -> TokenAndSpan;
        fn scan_jsx_open_el_terminal_token(&mut self) -> TokenAndSpan;
        fn rescan_jsx_open_el_terminal_token(&mut self, reset: BytePos) -> TokenAndSpan;
        fn rescan_jsx_token(&mut self, reset: BytePos) -> TokenAndSpan;
        fn rescan_type_gt(&mut self, span: Span) -> TokenAndSpan;
        fn scan_jsx_identifier(&mut self, start: BytePos) -> TokenAndSpan;
        fn scan_jsx_attribute_value(&mut self) -> TokenAndSpan;
    }
}
