-- The large bids in euros, with the part of the day and how often a letter is in their text.
-- The usual query counts the letter with a function written in Java. This uses built-in ones.
SELECT auction, bidder, price * 0.908 AS euros,
  CASE WHEN HOUR(ts) BETWEEN 8 AND 18 THEN 'daytime' WHEN HOUR(ts) <= 6 OR HOUR(ts) >= 20 THEN 'evening' ELSE 'between' END AS part,
  ts, extra, CHAR_LENGTH(extra) - CHAR_LENGTH(REPLACE(extra, 'c', '')) AS letters
FROM bid
WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000;
