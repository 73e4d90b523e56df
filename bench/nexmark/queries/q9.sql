-- Each auction with its winning bid: the highest, and of those the first.
SELECT id, item, description, initial_bid, reserve, opened, expires, seller, category, extra, bidder, price, made, bid_extra
FROM (
  SELECT a.id, a.item, a.description, a.initial_bid, a.reserve, a.ts AS opened, a.expires, a.seller, a.category, a.extra,
    b.bidder, b.price, b.ts AS made, b.extra AS bid_extra,
    ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts) AS place
  FROM auction a JOIN bid b ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires)
WHERE place <= 1;
