//! The report as JUnit XML, for CI servers.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::{Record, Report, Status};

/// XML has no way to write most control characters.
fn legal(text: &str) -> String {
    text.replace(|c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

fn test_case(writer: &mut Writer<Vec<u8>>, test: &Record) -> io::Result<()> {
    let time = format!("{:.3}", test.seconds);
    let attributes = [("name", &*legal(&test.name)), ("classname", &legal(test.kind())), ("time", &time)];
    let case = writer.create_element("testcase").with_attributes(attributes);
    let tag = match test.status {
        Status::Passed => return case.write_empty().map(drop),
        Status::Failed => "failure",
        Status::Skipped => "skipped",
    };
    let text = legal(&test.message.iter().chain(&test.replay).cloned().collect::<Vec<_>>().join("\n"));
    let summary = ("message", text.lines().next().unwrap_or_default());
    let detail = |writer: &mut Writer<_>| {
        writer.create_element(tag).with_attribute(summary).write_text_content(BytesText::new(&text)).map(drop)
    };
    case.write_inner_content(detail).map(drop)
}

fn test_suite(writer: &mut Writer<Vec<u8>>, tests: &[Record]) -> io::Result<()> {
    let count = |status| tests.iter().filter(|test| test.status == status).count().to_string();
    let suite = writer.create_element("testsuite").with_attributes([
        ("name", &*legal(tests[0].kind())),
        ("tests", &tests.len().to_string()),
        ("failures", &count(Status::Failed)),
        ("skipped", &count(Status::Skipped)),
    ]);
    suite.write_inner_content(|writer| tests.iter().try_for_each(|test| test_case(writer, test))).map(drop)
}

impl Report {
    /// The tests, kind by kind.
    pub fn kinds(&self) -> impl Iterator<Item = &[Record]> {
        self.tests.chunk_by(|a, b| a.kind() == b.kind())
    }

    pub fn failures(&self) -> usize {
        self.tests.iter().filter(|test| test.status == Status::Failed).count()
    }

    /// A suite for each kind of test.
    pub fn junit(&self) -> Vec<u8> {
        let mut suites_of_tests: Vec<_> = self.kinds().collect();
        // A CI server takes a file with no failure for a pass.
        let cause = if self.shortfalls.is_empty() {
            "no test checked anything".into()
        } else {
            self.shortfalls.join("\n")
        };
        let whole = [Record { name: "verify".into(), ..Record::failed(cause) }];
        suites_of_tests.extend((!self.passed && self.failures() == 0).then_some(&whole[..]));
        let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
        let mut write = || {
            writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
            let suites = writer.create_element("testsuites");
            suites
                .write_inner_content(|writer| {
                    suites_of_tests.iter().try_for_each(|tests| test_suite(writer, tests))
                })
                .map(drop)
        };
        write().expect("memory takes every write");
        writer.into_inner()
    }
}
