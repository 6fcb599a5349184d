package io.github.shardedredis.demo;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.core.ValueOperations;

import io.github.shardedredis.ShardedRedisTemplate;

/**
 * Keeps reading random keys, checks each against the ledger, and rewrites half of them.
 */
final class Traffic implements AutoCloseable {

	private static final int CALLERS = 8;

	/** Leaves most of a laptop idle. */
	private static final Duration PAUSE = Duration.ofMillis(1);

	private final ValueOperations<String, String> values;

	private final Ledger ledger;

	private final LongAdder verified = new LongAdder();

	private final LongAdder written = new LongAdder();

	private final LongAdder lost = new LongAdder();

	private final LongAdder failed = new LongAdder();

	private final List<CompletableFuture<Void>> callers;

	private volatile boolean closed;

	Traffic(ShardedRedisTemplate<String, String> redis, Ledger ledger) {
		this.values = redis.opsForValue();
		this.ledger = ledger;
		int count = Math.min(CALLERS, ledger.size());
		Executor threads = new SimpleAsyncTaskExecutor("demo-traffic-");
		this.callers = IntStream.range(0, count)
			.mapToObj((caller) -> CompletableFuture
				.runAsync(() -> call(caller * ledger.size() / count, (caller + 1) * ledger.size() / count), threads))
			.toList();
	}

	private void call(int from, int to) {
		Random random = new Random(from);
		while (!this.closed) {
			try {
				int index = random.nextInt(from, to);
				if (verify(index) && random.nextBoolean() && this.ledger.update(index, this.values::set)) {
					this.written.increment();
				}
			}
			catch (DataAccessException ex) {
				this.failed.increment();
			}
			LockSupport.parkNanos(PAUSE.toNanos());
		}
	}

	private boolean verify(int index) {
		boolean right = this.ledger.accepts(index, this.values.get(this.ledger.key(index)));
		(right ? this.verified : this.lost).increment();
		return right;
	}

	Counts counts() {
		return new Counts(this.verified.sum(), this.written.sum(), this.lost.sum(), this.failed.sum());
	}

	@Override
	public void close() {
		this.closed = true;
		this.callers.forEach(CompletableFuture::join);
	}

	/**
	 * What the callers have seen.
	 *
	 * @param verified reads that gave the last value written
	 * @param written confirmed writes
	 * @param lost reads that gave nothing, or another value
	 * @param failed calls that threw, as those to a frozen shard do
	 */
	record Counts(long verified, long written, long lost, long failed) {

		void requireNoneLost() {
			if (this.lost > 0) {
				throw DemoException.failure(Terminal.format("%,d reads under load missed the last write.", this.lost));
			}
		}

	}

}
