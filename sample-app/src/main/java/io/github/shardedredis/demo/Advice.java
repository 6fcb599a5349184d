package io.github.shardedredis.demo;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.reshard.ReshardStatus;
import io.github.shardedredis.reshard.Resharder;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardStatus;
import io.github.shardedredis.topology.Phase;

/**
 * Tells a visitor what stands in the way. The library cannot know that a silent server is
 * frozen, so the demo's own advice comes before the library's.
 */
final class Advice {

	/** A refusal is of the past, so it stays only until it has been read. */
	private static final long REFUSAL_NANOS = TimeUnit.SECONDS.toNanos(10);

	private final ShardedRedisConnectionFactory factory;

	private final Resharder resharder;

	private final Set<String> frozen;

	/** The resharder repeats a problem until its next try, even if it is mended. */
	private volatile @Nullable String mended;

	/** When there was last no refusal to show. */
	private volatile long unrefusedAt = System.nanoTime();

	Advice(ShardedRedisConnectionFactory factory, Resharder resharder, Set<String> frozen) {
		this.factory = factory;
		this.resharder = resharder;
		this.frozen = frozen;
	}

	void shardThawed() {
		this.mended = this.resharder.status().problem();
	}

	void reshardStarted() {
		this.mended = null;
		this.unrefusedAt = System.nanoTime();
	}

	/** Returns what is wrong now, if anything. */
	Optional<String> problem() {
		return this.frozen.stream()
			.findFirst()
			.map((name) -> "Shard " + name + " is frozen. Thaw it.")
			.or(() -> ailing().findFirst().map(Advice::doesNotServe))
			.or(() -> Optional.ofNullable(this.factory.getLayoutStatus().problem()))
			.or(this::reshardProblem);
	}

	private Optional<String> reshardProblem() {
		ReshardStatus status = this.resharder.status();
		if (status.problem() == null || isRunning(status)) {
			this.unrefusedAt = System.nanoTime();
		}
		boolean recent = System.nanoTime() - this.unrefusedAt < REFUSAL_NANOS;
		return Optional.ofNullable(status.problem())
			.filter((problem) -> recent && !problem.equals(this.mended))
			.map((problem) -> isRunning(status) ? problem : "The last reshard was refused. " + problem);
	}

	/** Returns the obstacles of the shards and of the reshard, by their paths. */
	Map<String, String> obstacles() {
		Map<String, String> obstacles = new TreeMap<>();
		for (ShardStatus shard : this.factory.getShardStatuses()) {
			obstacle(shard.name()).ifPresent((obstacle) -> obstacles.put("shards/" + shard.name(), obstacle));
		}
		steeringObstacle().ifPresent((obstacle) -> obstacles.put("reshard", obstacle));
		return obstacles;
	}

	/** Returns why no reshard can be paused, resumed or cancelled now, if none can. */
	Optional<String> steeringObstacle() {
		if (this.factory.getLayoutStatus().phase() == Phase.STABLE) {
			return Optional.of("No keys are moving. Add or drain a shard to move some.");
		}
		return outage((shard) -> true, "pause, resume or cancel");
	}

	/** Returns why a shard cannot be added or drained now, if it cannot. */
	Optional<String> obstacle(String name) {
		List<String> owners = this.factory.getRing()
			.shards()
			.stream()
			.filter((shard) -> shard.weight() > 0)
			.map(Shard::name)
			.toList();
		ReshardStatus status = this.resharder.status();
		boolean running = isRunning(status);
		if (!running && owners.equals(List.of(name))) {
			return Optional.of("The last shard cannot be drained: its keys would have nowhere to go. Add another.");
		}
		// A running reshard may also wait for the shard that it drains.
		Predicate<String> needed = (other) -> running || other.equals(name) || owners.contains(other);
		String busy = (status.stage() == ReshardStatus.Stage.PAUSED) ? "A reshard is paused. Resume or cancel it."
				: "A reshard is running. Wait until it has ended.";
		return outage(needed, "add or drain a shard").or(() -> running ? Optional.of(busy) : Optional.empty());
	}

	private Optional<String> outage(Predicate<String> needed, String aim) {
		return this.frozen.stream()
			.filter(needed)
			.findFirst()
			.map((name) -> "Shard " + name + " is frozen. Thaw it before you " + aim + ".")
			.or(() -> ailing().filter(needed).findFirst().map(Advice::doesNotServe));
	}

	private Stream<String> ailing() {
		return this.factory.getShardStatuses()
			.stream()
			.filter((shard) -> shard.state() == ShardState.DOWN || shard.state() == ShardState.FAULTY)
			.map(ShardStatus::name);
	}

	private static String doesNotServe(String name) {
		return "Shard " + name + " is not back yet. Wait for it, or restart the demo if its server has ended.";
	}

	private static boolean isRunning(ReshardStatus status) {
		return status.stage() != ReshardStatus.Stage.IDLE && status.stage() != ReshardStatus.Stage.PENDING;
	}

}
