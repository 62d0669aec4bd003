-- A store of format 3: a key with a policy, its usage, and a crawl with one page to go. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE holds (
            id TEXT PRIMARY KEY,
            key_id BIGINT NOT NULL,
            day TEXT NOT NULL,
            route TEXT NOT NULL,
            credits BIGINT NOT NULL,
            expires DOUBLE PRECISION NOT NULL
        );
CREATE TABLE job_visits (
            job_id TEXT NOT NULL,
            number BIGINT NOT NULL,
            url TEXT NOT NULL,
            outcome TEXT NOT NULL,
            reason TEXT,
            step TEXT NOT NULL,
            document BLOB,
            PRIMARY KEY (job_id, number)
        );
INSERT INTO "job_visits" VALUES('job',1,'http://ORIGIN/one','read',NULL,'{"url": "http://ORIGIN/one", "depth": 0, "outcome": "read", "reason": null, "final_url": "http://ORIGIN/one", "digest": "b77e56d9fa84d495", "gist": "250d3ba969239c4e", "stale": 0, "found": ["http://ORIGIN/two"], "too_deep": false}',X'78018D52CD6EDB300CBEFB2908EFB2015D9C3F2C585EA297DE8AC2A02526E6264B8648D53386BDFBA8A4407B1930E8227EFA7E4842BFDB92437B8676549DCF5DB7DB9F365B3BBBF3F170DA7EEF52A4F601DA0B470CFD7F5145518BF42E7932DFFD766B7297A252D45ED7B982ADD22FED469D42F556D670431FEF599EC4659E9553346E2C21182960BC5625C52A1156EA234E55F646E009AF1F4A8731457658677B6360D131E5F77A2E436019C9BF430BE6C8F12A863CBFD4D672890EF546B96010AA58525B851B3157DAFE78302CDA3CBD2B593EFA2F29FB4A39D60D64426FCEBDF244FDC475B29DC1924A76D40FAB52A51E4EDF0C74E8EE5D593CFD693E812DA6699E4602654FE0D244021C41177604081ED707C0E8418D627D0D660A138A528625DBAA047C5A22B00A8CC4D751812CC2DC26DAC0E3ABD1AA72251BE9761B52FA69460203D5B03B46A290ADCE1ED2E506B964197643B5F4D57E4AD56CA0363AA3489D1F58E087B879B87079DD34CD57787E4AD0E9925E3EFFE3C7D9DB97BF4B1BD402');
CREATE TABLE jobs (
            id TEXT PRIMARY KEY,
            key_id BIGINT NOT NULL,
            request TEXT NOT NULL,
            status TEXT NOT NULL,
            stopped TEXT,
            expires DOUBLE PRECISION NOT NULL,
            holder TEXT,
            lease_until DOUBLE PRECISION NOT NULL DEFAULT 0,
            visits BIGINT NOT NULL DEFAULT 0,
            completed BIGINT NOT NULL DEFAULT 0,
            waiting BIGINT NOT NULL DEFAULT 0,
            credits BIGINT NOT NULL DEFAULT 0
        , bytes BIGINT NOT NULL DEFAULT 0, failed BIGINT NOT NULL DEFAULT 0, claims BIGINT NOT NULL DEFAULT 0, webhook TEXT, notified BIGINT NOT NULL DEFAULT -1, tries BIGINT NOT NULL DEFAULT 0, undelivered BIGINT NOT NULL DEFAULT 0, due DOUBLE PRECISION NOT NULL DEFAULT 0);
INSERT INTO "jobs" VALUES('job',1,'{"plan": {"urls": ["http://ORIGIN/one"], "limit": 10000, "follow": true, "depth": null, "include_paths": [], "exclude_paths": [], "sitemap": "skip", "same_host": true, "subdomains": false, "below_start": false, "ignore_query": false, "delay": 0, "patience": 120}, "wanted": {"options": {"main": true, "select": null, "exclude": null, "images": true, "link_urls": true, "max": null, "format": "markdown", "cursor": null, "outline": false, "section": null, "focus": null, "render": null}, "content": "page", "extras": [], "omit_content": false}, "max_age": null, "route": "/v2/crawl"}','scraping',NULL,4102444800.0,'202edada064a40e2852127df5954264f',1.79819876771589112285e+09,1,1,1,1,1216,0,1,NULL,-1,0,0,0);
CREATE TABLE keys (
            id BIGINT PRIMARY KEY,
            hash TEXT NOT NULL UNIQUE,
            prefix TEXT NOT NULL,
            name TEXT NOT NULL,
            granted BIGINT,
            balance BIGINT CHECK (balance >= 0),
            created BIGINT NOT NULL,
            revoked BIGINT,
            this_second BIGINT NOT NULL DEFAULT 0,
            in_second BIGINT NOT NULL DEFAULT 0,
            in_minute BIGINT NOT NULL DEFAULT 0
        , domains TEXT, rate_second BIGINT, rate_minute BIGINT, expires BIGINT, monthly_credits BIGINT);
INSERT INTO "keys" VALUES(0,'','','',NULL,NULL,0,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "keys" VALUES(1,'ff0dc4d8d4beac3ba8530146d1f0b26685650e7678862e7f444623e5602afee4','pp_test','ada',10,8,1798198766,NULL,1798198767,1,2,'127.0.0.1',50,500,4102444800,900);
CREATE TABLE schema_version (version INTEGER PRIMARY KEY);
INSERT INTO "schema_version" VALUES(1);
INSERT INTO "schema_version" VALUES(2);
INSERT INTO "schema_version" VALUES(3);
CREATE TABLE usage (
            key_id BIGINT NOT NULL,
            day TEXT NOT NULL,
            route TEXT NOT NULL,
            credits BIGINT NOT NULL,
            PRIMARY KEY (key_id, day, route)
        );
INSERT INTO "usage" VALUES(1,'2026-12-25','/fetch',1);
INSERT INTO "usage" VALUES(1,'2026-12-25','/v2/crawl',1);
CREATE INDEX jobs_by_status ON jobs (status, lease_until);
CREATE INDEX jobs_by_key ON jobs (key_id, bytes, credits);
CREATE INDEX jobs_with_webhooks ON jobs (key_id, due) WHERE webhook IS NOT NULL;
COMMIT;
