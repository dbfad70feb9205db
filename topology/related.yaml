# yaml-language-server: $schema=../schemas/topology.schema.json
#
# Rows that move although they did not change: because another table did, or because time passed.

name: related
kafka:
  bootstrap.servers: ${KAFKA_BOOTSTRAP:-127.0.0.1:19092}

views:
  # An order moves out by itself two years after it was shipped.
  - from: shop.public.orders
    to: recent.orders
    where: |
      region = 'EU'
      AND (shipped_at IS NULL OR shipped_at >= now() - INTERVAL '2 years')

  # Parents: exactly the customers of those orders, and the currencies of those customers.
  - from: shop.public.customers
    to: recent.customers
    referenced_by:
      - {view: recent.orders, columns: [customer_id]}

  - from: shop.public.currencies
    to: recent.currencies
    referenced_by:
      - {view: recent.customers, columns: [currency_id]}

  # Children: a subquery reads the source, not the view. `orders` is the end of its topic's name.
  - from: shop.public.order_lines
    to: eu.order_lines
    where: |
      order_id IN (
        SELECT order_id FROM orders WHERE region = 'EU'
      )
