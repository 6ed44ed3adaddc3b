-- Jobs that lose a refutation must be added up again, however early they ended.
create or replace temp table stale as
select job_no from internal.refutations where cluster = getvariable('cluster') and found_at >= getvariable('first_day');
delete from internal.refutations where cluster = getvariable('cluster') and found_at >= getvariable('first_day');

delete from internal.verdicts where cluster = getvariable('cluster') and period >= getvariable('first_day');
delete from internal.pools where cluster = getvariable('cluster') and period >= getvariable('first_day');
delete from internal.stretch_rows where cluster = getvariable('cluster') and began_at >= getvariable('first_day');
delete from internal.track_rows where cluster = getvariable('cluster') and began_at >= getvariable('first_day');
delete from internal.heads where cluster = getvariable('cluster') and began_at >= getvariable('first_day');

update internal.stretch_rows set ended_at = getvariable('first_day')
where cluster = getvariable('cluster') and ended_at > getvariable('first_day');
update internal.track_rows set ended_at = getvariable('first_day')
where cluster = getvariable('cluster') and ended_at > getvariable('first_day');
update internal.heads set ended_at = getvariable('first_day')
where cluster = getvariable('cluster') and ended_at > getvariable('first_day');
