package io.github.shardedredis.benchmarks;

import java.io.Serializable;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Placement;

/**
 * The time from a key to its shard, under JMH. Forks start from the JVM of ShardedJedis,
 * for its class path and its servers: it connects as it is created.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 4, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
public class RingLookup {

	private static final String PEER = "ShardedJedis";

	private static final int KEYS = 1 << 14;

	@Param({ PEER, "balanced", "jedis-3" })
	public String ring = "";

	@Param("")
	public String ports = "";

	private final String[] strings = new Dataset("user:session:", KEYS, 0, false).keys().toArray(String[]::new);

	private final byte[][] bytes = Stream.of(this.strings)
		.map((key) -> key.getBytes(StandardCharsets.UTF_8))
		.toArray(byte[][]::new);

	private Function<String, ?> byString = Function.identity();

	private Function<byte[], ?> byBytes = Function.identity();

	private int next;

	@org.openjdk.jmh.annotations.Setup
	public void createRing() throws Throwable {
		if (PEER.equals(this.ring)) {
			List<Address> servers = Stream.of(this.ports.split(",")).map(Integer::valueOf).map(Address::new).toList();
			Object sharded = new ShardedJedisClient(servers, Setup.DEFAULT_TIMEOUT).borrow();
			this.byString = getShardInfo(sharded, String.class);
			this.byBytes = getShardInfo(sharded, byte[].class);
		}
		else {
			Placement placement = Placement.of(this.ring);
			HashRing ours = HashRing.of(placement, placement.defaultHash(), placement.defaultHashTags(),
					Factories.shards(Setup.SHARDS));
			this.byString = ours::shardFor;
			this.byBytes = ours::shardFor;
		}
	}

	// What the compiler makes of sharded::getShardInfo. Reflection would add to its time.
	@SuppressWarnings("unchecked")
	private static <K> Function<K, ?> getShardInfo(Object sharded, Class<K> keyType) throws Throwable {
		MethodHandles.Lookup lookup = MethodHandles.lookup();
		MethodHandle method = lookup.unreflect(sharded.getClass().getMethod("getShardInfo", keyType));
		return (Function<K, ?>) LambdaMetafactory
			.metafactory(lookup, "apply", MethodType.methodType(Function.class, method.type().parameterType(0)),
					MethodType.genericMethodType(1), method, MethodType.methodType(Object.class, keyType))
			.getTarget()
			.invoke(sharded);
	}

	@Benchmark
	public Object bytes() {
		return this.byBytes.apply(this.bytes[this.next++ & (KEYS - 1)]);
	}

	@Benchmark
	public Object string() {
		return this.byString.apply(this.strings[this.next++ & (KEYS - 1)]);
	}

	static void run(Bench bench) {
		for (Stage stage : bench.deploy(Setup.STANDARD, List.of(Contender.SHARDED_JEDIS))) {
			String ports = stage.servers()
				.addresses()
				.stream()
				.map((server) -> String.valueOf(server.port()))
				.collect(Collectors.joining(","));
			for (String key : List.of("bytes", "string")) {
				List<Timing> timings = stage.call((worker) -> time(key, ports));
				timings.forEach((timing) -> report(bench.report(), key.equals("bytes"), timing, timings.get(0)));
			}
		}
	}

	private static List<Timing> time(String benchmark, String ports) throws RunnerException {
		Collection<RunResult> results = new Runner(
				new OptionsBuilder().include(RingLookup.class.getName() + "." + benchmark)
					.param("ports", ports)
					.addProfiler(GCProfiler.class)
					.shouldFailOnError(true)
					.verbosity(VerboseMode.SILENT)
					.build())
			.run();
		return results.stream().map(Timing::of).toList();
	}

	private static void report(Report report, boolean binary, Timing timing, Timing peer) {
		double ratio = peer.nanos().median(Double::doubleValue) / timing.nanos().median(Double::doubleValue);
		Report.Row row = report.row(Section.RING)
			.cell("Ring", timing.ring())
			.cell("Key", binary ? "`byte[]`" : "`String`")
			.cell("Nanoseconds", timing.nanos().describe(Double::doubleValue))
			.cell("Bytes allocated", Format.count(timing.allocated()));
		if (!timing.ring().equals(PEER)) {
			double target = timing.ring().equals("balanced") ? 5 : 2;
			row.cell("Ratio", Format.ratio(ratio))
				.cell("Target", Format.target(target) + (binary ? ", no allocation" : ""))
				.met(ratio >= target && (!binary || timing.allocated() == 0));
		}
	}

	private record Timing(String ring, Rounds<Double> nanos, long allocated) implements Serializable {

		static Timing of(RunResult result) {
			List<Double> nanos = result.getAggregatedResult()
				.getIterationResults()
				.stream()
				.map((iteration) -> iteration.getPrimaryResult().getScore())
				.toList();
			double allocated = Objects.requireNonNull(result.getSecondaryResults().get("gc.alloc.rate.norm"))
				.getScore();
			return new Timing(result.getParams().getParam("ring"), new Rounds<>(nanos), Math.round(allocated));
		}

	}

}
