-- Each bid with the number of its channel, which is either known or in its URL.
SELECT auction, bidder, price, channel,
  CASE LOWER(channel) WHEN 'search' THEN '0' WHEN 'social' THEN '1' WHEN 'mail' THEN '2' WHEN 'app' THEN '3'
    ELSE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) END AS channel_id
FROM bid
WHERE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) IS NOT NULL OR LOWER(channel) IN ('search', 'social', 'mail', 'app');
