"""Topology text that several test modules start from."""

MINIMAL = "name: shop\nviews:\n  - from: a\n    to: b\n"

FULL = """\
name: shop
dialect: mysql
kafka:
  bootstrap.servers: ${BROKER:-k:9092}
  linger.ms: 5
  enable.ssl.certificate.verification: false
schema_registry: {url: "http://localhost:8081", timeout: 5}
guarantee: at_least_once
on_error: dead_letter
dead_letter_topic: rejects
on_rule_change: keep
state_dir: var/state
commit_interval_ms: 250
topic_config: {segment.ms: 1000}
web: {host: localhost, port: 0, enabled: false}
all_tables:
  where: tenant_id IN (1, 2, 3)
  filters: [{field: gone, op: is null}]
sources:
  shop.orders:
    types: {total: "numeric(10,2)"}
    key: [id, line]
    state: rows
    allow_partial: true
    backfill: {tier: "1", area: region}
    placeholder: gone
  shop.regions:
views:
  - from: shop.orders
    to: eu.orders
    where: region = 'EU' AND city <> 'Zürich'
    filters:
      - {field: status, op: NOT  In, value: "paid, shipped"}
      - {field: total, op: <>, value: 1.50}
    snapshot_where: placed_at >= '2026-01-01'
    delete_when: |
      deleted_at IS NOT NULL
    soft_deletes: mark
    output: flat
  - from: shop.customers
    to: eu.customers
    dialect: tsql
    referenced_by: [{view: eu.orders, columns: [customer_id]}]
"""


def view(*lines):
    """The minimal topology with more keys in its view. The first is on line 5."""
    return MINIMAL + "".join(f"    {line}\n" for line in lines)


def field_filter(op, *lines):
    """A view with one filter. Its operator is on line 7."""
    return view("filters:", "  - field: f", f"    op: {op}", *(f"    {line}" for line in lines))
