-- A shop's orders, made up as they are read: takings by the minute, best sellers, and a running total for each customer.
SET 'execution.checkpointing.interval' = '2 s';
SET 'table.exec.state.ttl' = '1 h';

CREATE TABLE orders (
  customer INT,
  luck DOUBLE,
  quantity INT,
  sent TIMESTAMP(3),
  -- Some products sell far more than others, and one order in 2,000 is held up for so long that it is late.
  product AS ELT(1 + CAST(luck * luck * 6 AS INT), 'flour', 'oats', 'rye', 'barley', 'spelt', 'millet', 'teff'),
  amount AS CAST(quantity * (2 + luck * 7) AS DECIMAL(8, 2)),
  placed AS CASE WHEN luck < 0.0005 THEN sent - INTERVAL '2' MINUTE ELSE sent END,
  WATERMARK FOR placed AS placed - INTERVAL '2' SECOND
) WITH (
  'connector' = 'datagen',
  'rows-per-second' = '5000',
  'fields.customer.min' = '1', 'fields.customer.max' = '10000',
  'fields.luck.min' = '0', 'fields.luck.max' = '1',
  'fields.quantity.min' = '1', 'fields.quantity.max' = '5',
  'fields.sent.max-past' = '1 s'
);

CREATE TABLE takings (window_end TIMESTAMP(3), orders BIGINT, customers BIGINT, amount DECIMAL(38, 2))
WITH ('connector' = 'blackhole');

CREATE TABLE best_sellers (place BIGINT, product STRING, amount DECIMAL(38, 2), PRIMARY KEY (place) NOT ENFORCED)
WITH ('connector' = 'blackhole');

CREATE TABLE customers (customer INT, orders BIGINT, amount DECIMAL(38, 2), PRIMARY KEY (customer) NOT ENFORCED)
WITH ('connector' = 'blackhole');

EXECUTE STATEMENT SET BEGIN
  INSERT INTO takings
  SELECT window_end, COUNT(*), COUNT(DISTINCT customer), SUM(amount)
  FROM HOP(TABLE orders, DESCRIPTOR(placed), INTERVAL '2' SECOND, INTERVAL '1' MINUTE)
  GROUP BY window_start, window_end;

  INSERT INTO best_sellers
  SELECT place, product, amount FROM (
    SELECT *, ROW_NUMBER() OVER (ORDER BY amount DESC) AS place
    FROM (SELECT product, SUM(amount) AS amount FROM orders GROUP BY product)
  ) WHERE place <= 3;

  INSERT INTO customers
  SELECT customer, COUNT(*), SUM(amount) FROM orders GROUP BY customer;
END;
