package io.github.shardedredis.actuate;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.concurrent.atomic.LongAdder;

import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;

import io.github.shardedredis.shard.ShardListener;

/**
 * Measures the traffic to one shard. It runs on callers' threads, so it takes no lock and
 * looks up no meter.
 */
final class TrafficMeters implements ShardListener {

	/** Recording every call in a histogram would cost several percent of throughput. */
	private static final int CALLS_PER_SAMPLE = 16;

	private final String shard;

	private final LongAdder commands = new LongAdder();

	private final LongAdder errors = new LongAdder();

	private final LongAdder calls = new LongAdder();

	// A long would overflow within a year or two at a few hundred busy threads.
	private final DoubleAdder waitedNanos = new DoubleAdder();

	private final List<Timer> samples = new CopyOnWriteArrayList<>();

	private final List<DistributionSummary> batches = new CopyOnWriteArrayList<>();

	TrafficMeters(String shard) {
		this.shard = shard;
	}

	void bindTo(MeterRegistry registry) {
		FunctionCounter.builder("sharded.redis.commands", this.commands, LongAdder::sum)
			.description("Commands for the shard, failed ones included")
			.tag("shard", this.shard)
			.register(registry);
		FunctionCounter.builder("sharded.redis.errors", this.errors, LongAdder::sum)
			.description("Commands that got an error reply, got no reply, or were refused unsent")
			.tag("shard", this.shard)
			.register(registry);
		FunctionTimer
			.builder("sharded.redis.latency", this, (meters) -> meters.calls.sum(),
					(meters) -> meters.waitedNanos.sum(), TimeUnit.NANOSECONDS)
			.description("How long callers waited for the shard, blocking commands aside")
			.tag("shard", this.shard)
			.register(registry);
		this.samples.add(Timer.builder("sharded.redis.latency.sample")
			.description("The latency of a random sample of calls, for percentiles")
			.tag("shard", this.shard)
			.minimumExpectedValue(Duration.ofNanos(100_000))
			.maximumExpectedValue(Duration.ofSeconds(5))
			.register(registry));
		this.batches.add(DistributionSummary.builder("sharded.redis.batch.size")
			.description("Commands written to the shared socket at once")
			.tag("shard", this.shard)
			.maximumExpectedValue(10_000d)
			.register(registry));
	}

	@Override
	public void completed(int commands, int errors, long nanos) {
		this.commands.add(commands);
		if (errors > 0) {
			this.errors.add(errors);
		}
		if (nanos >= 0) {
			this.calls.increment();
			this.waitedNanos.add((double) nanos);
			if (ThreadLocalRandom.current().nextInt(CALLS_PER_SAMPLE) == 0) {
				this.samples.forEach((sample) -> sample.record(nanos, TimeUnit.NANOSECONDS));
			}
		}
	}

	@Override
	public void flushed(int commands) {
		for (DistributionSummary batch : this.batches) {
			batch.record(commands);
		}
	}

}
