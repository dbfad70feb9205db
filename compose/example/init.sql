-- The source database for topology/first.yaml, and an empty one for the sink. Run it with psql.
CREATE DATABASE shop;
CREATE DATABASE warehouse;

\connect shop

CREATE TABLE orders (
    id          integer PRIMARY KEY,
    customer_id integer NOT NULL,
    region      text,
    status      text NOT NULL,
    quantity    integer NOT NULL,
    total       numeric(10, 2) NOT NULL,
    placed_at   timestamptz NOT NULL
);

INSERT INTO orders VALUES
    (1, 1, 'EU', 'paid',    25, 750.00, '2026-01-05 09:30Z'),
    (2, 1, 'EU', 'paid',     3, 120.50, '2026-01-06 14:00Z'),
    (3, 2, 'US', 'shipped', 40, 980.00, '2026-01-07 18:45Z'),
    (4, 3, 'EU', 'shipped', 10, 500.00, '2026-01-08 07:15Z'),
    (5, 4, NULL, 'new',     12, 640.00, '2026-01-09 11:20Z');
