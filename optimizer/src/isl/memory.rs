//! Remembers isl's answers. The stages ask the same things again for each candidate plan, target and generic instance.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;

/// Answers kept at once. A set takes about a kilobyte.
const MOST: u64 = 30_000;

thread_local! {
    /// One map from questions to answers for each operation.
    static TABLES: RefCell<HashMap<&'static str, Box<dyn Any>>> = RefCell::default();
    static QUESTIONS: Cell<u64> = const { Cell::new(0) };
}

pub fn forget() {
    TABLES.take();
    QUESTIONS.set(0);
}

/// How many answers have been worked out since [`forget`].
pub fn questions() -> u64 {
    QUESTIONS.get()
}

/// An operation always has the same types of question and answer.
pub fn remembered<Question: Hash + Eq + 'static, Answer: Clone + 'static>(
    operation: &'static str,
    question: Question,
    work_out: impl FnOnce(&Question) -> Answer,
) -> Answer {
    let known = with_table::<Question, Answer, _>(operation, |table| table.get(&question).cloned());
    known.unwrap_or_else(|| {
        let answer = work_out(&question);
        QUESTIONS.set(QUESTIONS.get() + 1);
        if QUESTIONS.get().is_multiple_of(MOST) {
            TABLES.take();
        }
        with_table(operation, |table| table.insert(question, answer.clone()));
        answer
    })
}

fn with_table<Question: 'static, Answer: 'static, T>(
    operation: &'static str,
    visit: impl FnOnce(&mut HashMap<Question, Answer>) -> T,
) -> T {
    TABLES.with_borrow_mut(|tables| {
        let table = tables.entry(operation).or_insert_with(|| Box::new(HashMap::<Question, Answer>::new()));
        visit(table.downcast_mut().expect("one type for each operation"))
    })
}
