# yaml-language-server: $schema=../schemas/topology.schema.json
#
# SAP keeps all purchasing documents in one table, EKKO. BSART is the document's type, and LOEKZ flags a deleted
# document, whose row stays. This splits the table by type and turns the flag into real deletes.

name: ekko
dialect: snowflake
kafka:
  bootstrap.servers: ${KAFKA_BOOTSTRAP:-127.0.0.1:19092}

views:
  - from: shop.public.ekko
    to: sap.purchase-orders
    where: BSART IN ('NB', 'ZNB')
    # A row whose LOEKZ is NULL stays: only TRUE deletes.
    delete_when: &flagged LOEKZ IN ('L', 'X')

  - from: shop.public.ekko
    to: sap.stock-transfers
    where: BSART = 'UB'
    delete_when: *flagged

  # Flagged contracts and scheduling agreements stay, as bare rows with __deleted set to "true".
  - from: shop.public.ekko
    to: sap.agreements
    where: BSART IN ('MK', 'LP')
    delete_when: *flagged
    soft_deletes: mark
    output: flat
