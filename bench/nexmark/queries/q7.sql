-- The highest bids of each ten seconds.
SELECT b.auction, b.bidder, b.price, b.ts, b.extra
FROM bid b JOIN (
  SELECT window_end, MAX(price) AS highest
  FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(ts), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end) w
  ON b.price = w.highest AND b.ts BETWEEN w.window_end - INTERVAL '10' SECOND AND w.window_end;
