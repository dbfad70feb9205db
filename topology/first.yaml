# yaml-language-server: $schema=../schemas/topology.schema.json
#
# One source, one view. Folded by key, eu.orders always equals
#   SELECT * FROM orders WHERE region = 'EU' AND quantity >= 10
# An update that makes the condition true moves the row in; one that makes it false moves it out.

name: first  # the consumer group: workers with the same name share the work
kafka:
  bootstrap.servers: ${KAFKA_BOOTSTRAP:-127.0.0.1:19092}

views:
  - from: shop.public.orders
    to: eu.orders
    where: region = 'EU' AND quantity >= 10
