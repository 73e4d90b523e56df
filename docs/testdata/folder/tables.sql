CREATE TABLE clicks (url STRING) WITH ('connector' = 'filesystem', 'path' = 'clicks.json', 'format' = 'json');
