//! Every block of `docs/guide.md`, run as written on the Django project.

use std::fs;

use rustix::process::Signal;

use crate::{
    django::check_out,
    lab::{Guide, Reader, eventually},
};

const BREAKAGE: &str = "ALTER TABLE auth_user RENAME email TO address";
const REPAIR: &str = "ALTER TABLE auth_user RENAME address TO email";
const FORGOTTEN_MIGRATION: &str = "
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [('library', '0005_drop_shelf')]
    operations = [migrations.AddField('book', 'isbn', models.TextField(null=True))]
";

fn switch_to(reader: &mut Reader, release: u32) {
    check_out(release, reader.checkout.path());
    reader.set("VERSION", release);
}

#[test]
fn the_guide_leads_from_nothing_through_rehearsed_deploys_and_a_rollback_to_least_privilege() {
    let (guide, mut reader) = (Guide::read(), Reader::new());
    switch_to(&mut reader, 1);
    reader.run("DATABASE_URL=$OWNER_URL ./migrate").succeeded();
    reader.production.sql("ALTER TABLE auth_user ALTER is_staff SET DEFAULT false");

    reader.run(guide.capture).succeeded();
    reader.run(guide.explain).says(1, "column public.auth_user.is_staff");
    reader.run(guide.also_production).succeeded();
    reader.run(guide.explain).succeeded();
    reader.run(guide.auditor).succeeded();
    let _server = reader.serve(&guide);
    watch_and_gate(&guide, &reader);

    // Release 2 only adds.
    let mut replica = reader.start(guide.run);
    assert_eq!(replica.line(), "working");
    let closings = reader.closings(1);
    switch_to(&mut reader, 2);
    reader.run(guide.capture).succeeded();
    reader.run(guide.rehearse).says(1, "app@2 is not ready at the end").says(1, "auth_user.is_staff");
    reader.run(guide.also_copy).succeeded();
    reader.run(guide.rehearse).says(0, "no build would close");
    reader.run(guide.deploy).succeeded();
    assert_eq!(reader.closings(1), closings);
    replica.signal(Signal::TERM);
    assert_eq!(replica.finish().stdout, "", "it was restarted");

    switch_to(&mut reader, 1);
    reader.run(guide.roll_back).succeeded();
    assert_eq!(reader.start(guide.run).line(), "working");

    // Release 3 drops a column that release 2 does not use.
    switch_to(&mut reader, 3);
    reader.run(guide.capture).succeeded();
    reader.run(guide.rehearse).says(1, "app@1 would close").says(1, "app@2 would close");
    reader.run(guide.also_copy).succeeded();
    reader.run(guide.serves).succeeded();
    assert!(!reader.run(guide.rehearse).says(1, "app@1 would close").stdout.contains("app@2 would close"));
    fs::remove_file(reader.checkout.path().join("contracts/app-1.toml")).unwrap();

    let ci = || {
        reader.scratch.admin("DROP DATABASE fresh; DROP DATABASE IF EXISTS copy");
        reader.run(guide.ci)
    };
    let forgotten = reader.checkout.path().join("library/migrations/0006_isbn.py");
    fs::write(&forgotten, FORGOTTEN_MIGRATION).unwrap();
    ci().says(1, "column public.library_book.isbn");
    fs::remove_file(forgotten).unwrap();
    ci().says(0, "no build would close");

    let closings = reader.closings(2);
    reader.run(guide.deploy).succeeded();
    assert_eq!(reader.closings(2), closings);

    reader.run(guide.plain_role).succeeded();
    reader.run(guide.grants).succeeded();
    reader.set("APP_URL", reader.production.url("app"));
    assert_eq!(reader.start(guide.run).line(), "working");
}

/// The steps that follow a breakage and its repair.
fn watch_and_gate(guide: &Guide, reader: &Reader) {
    let production = &reader.production;
    let watcher = reader.start(guide.watch);
    let opened = watcher.line();
    assert!(opened.contains("ready") && !opened.contains("not ready"), "{opened}");
    production.sql("CREATE INDEX rescue ON auth_user (email)");
    let warned = watcher.line();
    assert!(warned.contains("drift: object_extra index") && !warned.contains("not ready"), "{warned}");
    production.sql("DROP INDEX rescue");

    let (dry_run, replica) = (reader.start(guide.dry_run), reader.start(guide.run));
    assert_eq!([dry_run.line(), replica.line()], ["working"; 2]);
    eventually("the dry run has a verdict", || dry_run.stderr().contains("would have started"));
    production.sql(BREAKAGE);
    eventually("the dry run has seen it", || dry_run.stderr().contains("would have stopped"));
    production
        .wait_for("count(*) = 1 FROM pg_stat_activity WHERE usename = 'owner' AND application_name <> 'readygate'");
    production.sql(REPAIR);
    assert_eq!(replica.line(), "working");
}
