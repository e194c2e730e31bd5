-- Identical writes with different idempotency keys are different runs, so several may have one fingerprint. A process
-- of an earlier version, which counts on its being unique, no longer finds the column, and so starts no write.
DROP INDEX runs_by_claim;
ALTER TABLE runs RENAME COLUMN claim TO fingerprint;
CREATE INDEX runs_by_fingerprint ON runs (fingerprint) WHERE fingerprint IS NOT NULL;

-- The order of everyone's writes, which no clock decides: when a run's first write left, and when its latest one left
-- or was answered.
ALTER TABLE runs ADD COLUMN first_write BIGINT;
ALTER TABLE runs ADD COLUMN last_write BIGINT;
CREATE INDEX runs_by_write ON runs (last_write) WHERE last_write IS NOT NULL;

-- What may quote a system or an argument, such as an error's message: encrypted, and erased with `sealed`.
ALTER TABLE runs ADD COLUMN wording {bytes};
