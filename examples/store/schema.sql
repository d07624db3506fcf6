create table users as select 'ada' as name, 'pepper' as salt, sha256('') as hash;

create table products as select id, 'Product ' || id as title, id * 7 as cents from generate_series(1, 10000) id;
alter table products add primary key (id);

create table orders as
  select id, timestamp '2026-01-01' + id * interval '1 minute' as placed, id * 13 % 90000 as cents
  from generate_series(1, 50000) id;
create index on orders (placed);
