package io.github.shardedredis.ring;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

class BalancedPlacementTests {

	private static final List<String> KEYS = IntStream.range(0, 20_000).mapToObj((i) -> "sn" + i).toList();

	private final Random random = new Random(1997);

	@Test
	void everyShardOfTwoPercentOrMoreIsWithinThreePercentOfItsFairShare() {
		for (int round = 0; round < 8; round++) {
			assertBalanced(shards(50, (i) -> 1));
			assertBalanced(shards(this.random.nextInt(2, 20), (i) -> this.random.nextInt(1, 10)));
		}
		assertBalanced(shards(2, (i) -> (i == 0) ? 49 : 1));
		assertBalanced(shards(5, (i) -> Integer.MAX_VALUE / (i + 1)));
	}

	@Test
	void orderOfShardsPlaysNoPart() {
		List<Shard> shards = shards(9, (i) -> i % 4);
		HashRing ring = HashRing.of(shards);
		Collections.shuffle(shards, this.random);
		HashRing shuffled = HashRing.of(shards);
		assertThat(KEYS).allMatch((key) -> shuffled.preferenceList(key).equals(ring.preferenceList(key)))
			.allMatch((key) -> shuffled.shardFor(key).equals(ring.shardFor(key)));
		assertThat(shuffled.placesLike(ring)).isTrue();
	}

	// Each size is one past a size at which the table's entries widen
	@ParameterizedTest
	@ValueSource(ints = { 2, 3, 5, 17 })
	void addingOrRemovingAShardMovesKeysOnlyToOrFromIt(int size) {
		List<Shard> shards = shards(size, (i) -> this.random.nextInt(1, 4));
		HashRing with = HashRing.of(shards);
		Shard removed = shards.remove(this.random.nextInt(size));
		HashRing without = HashRing.of(shards);
		assertThat(moved(with, without)).isNotEmpty()
			.allMatch((key) -> with.shardFor(key).equals(removed))
			.allMatch((key) -> without.shardFor(key).equals(with.preferenceList(key).get(1)));
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 2, 3, 1000 })
	void raisingAWeightMovesKeysOnlyToThatShard(int weight) {
		List<Shard> shards = shards(6, (i) -> (i == 0) ? weight - 1 : 1);
		HashRing before = HashRing.of(shards);
		Shard raised = Shard.named(shards.get(0).name(), weight * 2);
		shards.set(0, raised);
		HashRing after = HashRing.of(shards);
		assertThat(moved(before, after)).isNotEmpty().allMatch((key) -> after.shardFor(key).equals(raised));
	}

	@Test
	void onlyNamesAndRatiosOfWeightsCount() {
		HashRing ring = HashRing.of(List.of(Shard.named("a:1", 1), Shard.named("b:1", 3)));
		HashRing alike = HashRing.of(List.of(Shard.named("c", 0), Shard.unnamed("b:1", 30), Shard.named("a:1", 10)));
		assertThat(moved(ring, alike)).isEmpty();
		assertThat(alike.placesLike(ring)).isTrue();
		assertThat(alike).isNotEqualTo(ring);
	}

	@Test
	void arcCountsAreThoseOfTheSpecification() {
		HashRing ring = HashRing.of(List.of(Shard.named("a", 2), Shard.named("b", 1), Shard.named("c", 3)));
		assertThat(ring.shards()).map((shard) -> ring.share(shard) * (1 << 20))
			.containsExactly(349076.0, 174691.0, 524809.0);
	}

	@Test
	void theLargestRingGivesKeysToEveryShard() {
		HashRing ring = HashRing.of(shards(HashRing.MAX_SHARDS, (i) -> 1));
		assertThat(KEYS.stream().map(ring::shardFor).distinct()).hasSize(HashRing.MAX_SHARDS);
		assertThat(KEYS.subList(0, 200)).allMatch((key) -> ring.preferenceList(key).get(0).equals(ring.shardFor(key)));
	}

	private static void assertBalanced(List<Shard> shards) {
		HashRing ring = HashRing.of(shards);
		double totalWeight = shards.stream().mapToLong(Shard::weight).sum();
		for (Shard shard : shards) {
			double fairShare = shard.weight() / totalWeight;
			if (fairShare >= 0.02) {
				assertThat(ring.share(shard)).as("%s in %s", shard, ring).isCloseTo(fairShare, withinPercentage(3));
			}
		}
	}

	private static List<String> moved(HashRing before, HashRing after) {
		return KEYS.stream().filter((key) -> !before.shardFor(key).name().equals(after.shardFor(key).name())).toList();
	}

	private List<Shard> shards(int count, IntUnaryOperator weights) {
		String prefix = "cache-" + this.random.nextInt(1_000_000) + "-";
		List<Shard> shards = new ArrayList<>();
		for (int i = 0; i < count; i++) {
			shards.add(Shard.named(prefix + i, weights.applyAsInt(i)));
		}
		return shards;
	}

}
