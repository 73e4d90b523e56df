-- The bids in one category, each with its auction.
SELECT b.auction, b.bidder, b.price, b.channel, b.url, CAST(b.ts AS TIMESTAMP(3)) AS made, b.extra AS bid_extra,
  a.item, a.description, a.initial_bid, a.reserve, CAST(a.ts AS TIMESTAMP(3)) AS opened, a.expires, a.seller, a.category, a.extra
FROM bid b JOIN auction a ON a.id = b.auction
WHERE a.category = 10;
