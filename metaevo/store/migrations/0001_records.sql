-- metaevo's store, format 1. Running this again changes nothing.
-- Only the secret key's role may do anything: the others have no grant, and row-level security has no policy.

create table if not exists public.metaevo_migrations (version integer primary key);

-- "C" orders keys by their bytes, as the local store does.
create table if not exists public.metaevo_records (
  kind text collate "C" not null,
  key text collate "C" not null,
  value text not null,
  primary key (kind, key)
);

-- The outcome of each recent swap, for a client that asks again because it never got the reply.
create table if not exists public.metaevo_swaps (
  token text primary key,
  won boolean not null default false,
  made timestamptz not null default now()
);
create index if not exists metaevo_swaps_made on public.metaevo_swaps (made);

-- Each function takes one JSON object as text and returns one JSON value, so that neither the length of a URL
-- nor the API's limit on rows can cut anything short.

create or replace function public.metaevo_format(request text) returns json
language sql stable set search_path = '' as $$
  select json_build_object('format', max(version)) from public.metaevo_migrations
$$;

create or replace function public.metaevo_get(request text) returns json
language plpgsql stable set search_path = '' as $$
declare
  given jsonb := request::jsonb;
  wanted text[] := array(select jsonb_array_elements_text(given -> 'keys'));
begin
  return (
    select json_build_object('rows', coalesce(json_agg(json_build_array(key, value)), '[]'))
    from public.metaevo_records where kind = given ->> 'kind' and key = any (wanted)
  );
end $$;

create or replace function public.metaevo_scan(request text) returns json
language plpgsql stable set search_path = '' as $$
declare
  given jsonb := request::jsonb;
begin
  return (
    select json_build_object('rows', coalesce(json_agg(json_build_array(key, value) order by key), '[]'))
    from (
      select key, value from public.metaevo_records
      where kind = given ->> 'kind' and key >= given ->> 'start' and key < given ->> 'stop'
      order by key limit (given ->> 'limit')::integer
    ) as page
  );
end $$;

-- One index look-up for each kind, where "select distinct" would read every row.
create or replace function public.metaevo_kinds(request text) returns json
language sql stable set search_path = '' as $$
  with recursive found (kind) as (
    select min(kind) from public.metaevo_records
    union all
    select (select min(later.kind) from public.metaevo_records as later where later.kind > found.kind)
    from found where found.kind is not null
  )
  select json_build_object('kinds', coalesce(json_agg(kind order by kind), '[]')) from found where kind is not null
$$;

create or replace function public.metaevo_put(request text) returns json
language plpgsql set search_path = '' as $$
declare
  given jsonb := request::jsonb;
begin
  -- In the order of the keys, so that two writers cannot deadlock.
  insert into public.metaevo_records (kind, key, value)
  select given ->> 'kind', pair.key, pair.value from jsonb_each_text(given -> 'values') as pair order by pair.key
  on conflict (kind, key) do update set value = excluded.value where (given ->> 'overwrite')::boolean;
  return json_build_object('done', true);
end $$;

create or replace function public.metaevo_delete(request text) returns json
language plpgsql set search_path = '' as $$
declare
  given jsonb := request::jsonb;
  wanted text[] := array(select jsonb_array_elements_text(given -> 'keys'));
begin
  delete from public.metaevo_records where kind = given ->> 'kind' and key = any (wanted);
  return json_build_object('done', true);
end $$;

create or replace function public.metaevo_swap(request text) returns json
language plpgsql set search_path = '' as $$
declare
  given jsonb := request::jsonb;
begin
  -- A repeat waits here until the first attempt has committed, and then only reads its outcome.
  insert into public.metaevo_swaps (token) values (given ->> 'token') on conflict do nothing;
  if found then
    if given ->> 'old' is null then
      insert into public.metaevo_records values (given ->> 'kind', given ->> 'key', given ->> 'new')
      on conflict do nothing;
    else
      update public.metaevo_records set value = given ->> 'new'
      where kind = given ->> 'kind' and key = given ->> 'key' and value = given ->> 'old';
    end if;
    if found then
      update public.metaevo_swaps set won = true where token = given ->> 'token';
    end if;
    delete from public.metaevo_swaps where token in (
      select token from public.metaevo_swaps where made < now() - interval '1 day' limit 100 for update skip locked
    );
  end if;
  return (select json_build_object('won', won) from public.metaevo_swaps where token = given ->> 'token');
end $$;

alter table public.metaevo_migrations enable row level security;
alter table public.metaevo_records enable row level security;
alter table public.metaevo_swaps enable row level security;

revoke all on public.metaevo_migrations, public.metaevo_records, public.metaevo_swaps
  from public, anon, authenticated, service_role;
grant select on public.metaevo_migrations to service_role;
grant select, insert, update, delete on public.metaevo_records, public.metaevo_swaps to service_role;

revoke all on function public.metaevo_format, public.metaevo_get, public.metaevo_scan, public.metaevo_kinds,
  public.metaevo_put, public.metaevo_delete, public.metaevo_swap from public, anon, authenticated;
grant execute on function public.metaevo_format, public.metaevo_get, public.metaevo_scan, public.metaevo_kinds,
  public.metaevo_put, public.metaevo_delete, public.metaevo_swap to service_role;

insert into public.metaevo_migrations values (1) on conflict do nothing;
notify pgrst, 'reload schema';
