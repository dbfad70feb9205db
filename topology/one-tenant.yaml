# yaml-language-server: $schema=../schemas/topology.schema.json
#
# One tenant's copy of a shared database, with the tenant named once.

name: one-tenant
kafka:
  bootstrap.servers: ${KAFKA_BOOTSTRAP:-127.0.0.1:19092}

# Joins every view whose table has a tenant_id. `rowsieve check` lists where it applies.
all_tables:
  where: tenant_id = 2

views:
  - from: shop.public.customers
    to: tenant2.customers

  # A view's own condition is ANDed with the tenant's.
  - from: shop.public.orders
    to: tenant2.orders
    where: NOT is_test

  # No tenant_id here, so every currency is a member.
  - from: shop.public.currencies
    to: tenant2.currencies
