package io.github.shardedredis.ring;

import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

import com.sun.management.ThreadMXBean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

class HashRingTests {

	private static final Shard A = Shard.named("a", 2);

	private static final Shard B = Shard.named("b", 1);

	private static final Shard C = Shard.named("c", 3);

	private static final Shard DRAINED = Shard.named("drained", 0);

	private final Random random = new Random(6379);

	@ParameterizedTest
	@EnumSource
	void sharesAddUpToOneAndPredictWhereKeysGo(Placement placement) {
		HashRing ring = ring(placement, A, DRAINED, B, C);
		int[] counts = new int[4];
		for (int i = 0; i < 100_000; i++) {
			counts[ring.indexFor(bytes(Long.toString(this.random.nextLong())))]++;
		}
		for (int i = 0; i < counts.length; i++) {
			assertThat(counts[i] / 100_000.0).isCloseTo(ring.share(ring.shards().get(i)), within(0.006));
		}
		assertThat(ring.shards().stream().mapToDouble(ring::share).sum()).isCloseTo(1, within(1e-12));
		assertThat(counts[1]).isZero();
		assertThat(ring.share(DRAINED)).isZero();
		assertThat(ring.share(Shard.named("stranger", 1))).isZero();
	}

	@ParameterizedTest
	@EnumSource
	void theOnlyShardWithWeightOwnsEverything(Placement placement) {
		HashRing ring = ring(placement, DRAINED, A);
		assertThat(ring.share(A)).isEqualTo(1);
		assertThat(ring.shardFor("")).isEqualTo(A);
		assertThat(ring.preferenceList("key")).containsExactly(A);
	}

	@ParameterizedTest
	@EnumSource(names = { "HASH_RING", "TWEMPROXY" })
	void aShardTooLightForAPointHasNoShare(Placement placement) {
		HashRing ring = ring(placement, B, Shard.named("heavy", Integer.MAX_VALUE));
		assertThat(ring.share(B)).isZero();
		assertThat(ring.preferenceList("key")).doesNotContain(B);
	}

	@ParameterizedTest
	@EnumSource
	void preferenceListHasTheOwnerAndThenEveryOtherOwnerOnce(Placement placement) {
		HashRing ring = ring(placement, A, DRAINED, B, C);
		for (int i = 0; i < 500; i++) {
			byte[] key = RandomKeys.bytes(this.random);
			assertThat(ring.preferenceList(key)).startsWith(ring.shardFor(key)).containsExactlyInAnyOrder(A, B, C);
		}
	}

	@ParameterizedTest
	@EnumSource
	void aTaggedKeyGoesWhereItsTagGoes(Placement placement) {
		for (KeyHash hash : placement.hashes()) {
			HashRing tagged = HashRing.of(placement, hash, true, List.of(A, B, C));
			HashRing plain = HashRing.of(placement, hash, false, List.of(A, B, C));
			for (int i = 0; i < 2000; i++) {
				byte[] key = (i % 2 == 0) ? bytes(RandomKeys.text(this.random)) : RandomKeys.bytes(this.random);
				byte[] tag = tagged.hashTag(key);
				assertThat(tagged.shardFor(key)).isEqualTo(plain.shardFor((tag != null) ? tag : key));
				assertThat(plain.hashTag(key)).isNull();
			}
		}
	}

	@ParameterizedTest
	@CsvSource(textBlock = """
			plain,                  ,
			{a}b,                   a,            a
			a-long-prefix:{a}b,     a,            a
			{},                     ,
			{}{a},                  ,             }{a
			a{}b},                  ,             }b
			{{a}},                  {a,           {a
			}a{,                    ,
			'{a\nb}{c}',            'a\nb',       c
			""")
	void tagsFollowTheRuleOfThePlacement(String key, String clusterTag, String jedisTag) {
		for (Placement placement : Placement.values()) {
			String tag = placement.id().startsWith("jedis") ? jedisTag : clusterTag;
			HashRing ring = HashRing.of(placement, placement.defaultHash(), true, List.of(A));
			assertThat(ring.hashTag(bytes(key))).as(placement.id()).isEqualTo((tag != null) ? bytes(tag) : null);
		}
	}

	@ParameterizedTest
	@CsvSource({ "balanced, murmur", "jedis-3, murmur", "twemproxy, murmur", "twemproxy, fnv1a_64" })
	void lookupAllocatesNothing(String placement, String hash) {
		HashRing ring = HashRing.of(Placement.of(placement), KeyHash.of(hash), true, List.of(A, B, C));
		byte[][] keys = { bytes("user:1234:profile"), bytes("user:{1234}:profile") };
		ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
		Arrays.stream(keys).forEach(ring::shardFor);
		int lookups = 200_000;
		long before = threads.getCurrentThreadAllocatedBytes();
		for (int i = 0; i < lookups; i++) {
			ring.shardFor(keys[i % 2]);
		}
		// Less than a byte each: the JVM's own one-off work is counted too
		assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(lookups);
	}

	@ParameterizedTest
	@CsvSource({ "hash-ring, cache:6379/3, cache:6379", "hash-ring, cache:11211, cache:11211",
			"hash-ring, [::1]:6379/1, [::1]:6379", "hash-ring, master/1, master/1",
			"twemproxy, cache:6379/3, cache:6379", "twemproxy, cache:11211, cache", "twemproxy, cache:11211/2, cache",
			"twemproxy, [::1]:6379, ::1:6379", "twemproxy, [::1]:11211, ::1" })
	void anUnnamedNodeIsKnownAsItsClientKnowsIt(String id, String address, String identity) {
		HashRing unnamed = ring(Placement.of(id), Shard.unnamed(address, 1), B);
		HashRing named = ring(Placement.of(id), Shard.named(identity, 1), B);
		assertThat(unnamed.share(B)).isEqualTo(named.share(B));
	}

	@Test
	void twemproxyTreatsADrainedShardAsAbsent() {
		assertThat(ring(Placement.TWEMPROXY, A, DRAINED, B).placesLike(ring(Placement.TWEMPROXY, B, A))).isTrue();
	}

	@Test
	void unnamedJedisNodesPlaceAlikeInBothReleasesButNotInAnotherOrder() {
		Shard first = Shard.unnamed("one:6379", 1);
		Shard second = Shard.unnamed("two:6379", 1);
		HashRing ring = ring(Placement.JEDIS_2, first, second);
		assertThat(ring.placesLike(ring(Placement.JEDIS_3, first, second))).isTrue();
		assertThat(ring.placesLike(ring(Placement.JEDIS_2, second, first))).isFalse();
		assertThat(ring(Placement.JEDIS_2, A, B).placesLike(ring(Placement.JEDIS_2, B, A))).isTrue();
	}

	@Test
	void whateverMovesKeysChangesTheFingerprint() {
		List<HashRing> rings = new ArrayList<>();
		for (Placement placement : Placement.values()) {
			for (KeyHash hash : placement.hashes()) {
				rings.add(HashRing.of(placement, hash, true, List.of(A, B)));
				rings.add(HashRing.of(placement, hash, false, List.of(A, B)));
			}
			rings.add(ring(placement, A, B, C));
			rings.add(ring(placement, A, Shard.named("b", 2)));
			rings.add(ring(placement, A, Shard.named("B", 1)));
		}
		assertThat(rings).doesNotHaveDuplicates().map(HashRing::fingerprint).doesNotHaveDuplicates();
	}

	// Fingerprints are stored on the shards, so they must outlive a release
	@ParameterizedTest
	@CsvSource(textBlock = """
			balanced, murmur, true, 25f681608746ecf7
			jedis-2, murmur, false, b1d01bc807c27379
			jedis-2, md5, false, 5895c588109747c0
			jedis-3, murmur, true, b758d49e5fb14eb8
			jedis-3, md5, true, 1fc09cbcdcb473af
			hash-ring, md5, false, 64ffb190ad28e788
			twemproxy, murmur, false, 2010b9ea8c1cc4c0
			twemproxy, md5, false, 3a9b897847b1986f
			twemproxy, fnv1a_64, false, 5e8a25753c57d866
			twemproxy, fnv1a_64-unsigned, false, 257a01781ec33ebd
			""")
	void fingerprintsNeverChange(String placement, String hash, boolean tags, String fingerprint) {
		assertThat(HashRing.of(Placement.of(placement), KeyHash.of(hash), tags, List.of(A, B, C)).fingerprint())
			.isEqualTo(fingerprint);
	}

	@Test
	void aRingIsAValueThatOutlivesItsList() {
		List<Shard> shards = new ArrayList<>(List.of(B, DRAINED, A));
		HashRing ring = HashRing.of(shards);
		shards.clear();
		HashRing same = HashRing.of(Placement.BALANCED, KeyHash.MURMUR, true, List.of(B, DRAINED, A));
		assertThat(ring.shards()).isUnmodifiable().containsExactly(B, DRAINED, A);
		assertThat(ring).isEqualTo(same)
			.hasSameHashCodeAs(same)
			.hasToString("balanced ring of [b, drained (weight 0), a (weight 2)], hash murmur, hash tags on");
	}

	@Test
	void identifiersAreReadInAnyLetterCase() {
		assertThat(Placement.of("Jedis-2")).isEqualTo(Placement.JEDIS_2);
		assertThat(KeyHash.of("FNV1A_64-Unsigned")).isEqualTo(KeyHash.FNV1A_64_UNSIGNED);
		assertRefused(() -> Placement.of("ketama"), "'ketama'", "balanced, jedis-2, jedis-3, hash-ring, twemproxy");
		assertRefused(() -> KeyHash.of("crc32"), "'crc32'", "murmur, md5, fnv1a_64, fnv1a_64-unsigned");
	}

	@ParameterizedTest
	@EnumSource
	void shardsThatMakeNoRingAreRefused(Placement placement) {
		Shard[] tooMany = IntStream.rangeClosed(0, HashRing.MAX_SHARDS)
			.mapToObj((i) -> Shard.named("s" + i, 1))
			.toArray(Shard[]::new);
		assertRefused(() -> ring(placement), "no shards", "at least one");
		assertRefused(() -> ring(placement, A, Shard.unnamed("a", 0)), "called 'a'", "name of its own");
		assertRefused(() -> ring(placement, DRAINED), "weight 0", "1 or more");
		assertRefused(() -> ring(placement, tooMany), "1025 shards", "1024");
	}

	@Test
	void aBlankNameOrNegativeWeightIsRefused() {
		assertRefused(() -> Shard.named(" ", 1), "blank", "Give it a name");
		assertRefused(() -> Shard.named("a", -1), "'a'", "-1", "1 or more");
	}

	@Test
	void aHashThatThePlacementLacksIsRefused() {
		assertRefused(() -> HashRing.of(Placement.JEDIS_3, KeyHash.FNV1A_64, false, List.of(A)),
				"jedis-3 has no hash fnv1a_64", "murmur, md5");
	}

	@Test
	void anAbsurdNumberOfPointsIsRefused() {
		assertRefused(() -> ring(Placement.JEDIS_3, A, Shard.named("heavy", Integer.MAX_VALUE)),
				"343597383840 ring points", "25000 or less");
	}

	@ParameterizedTest
	@EnumSource(names = { "HASH_RING", "TWEMPROXY" })
	void twoDatabasesOfOneServerMustBeNamed(Placement placement) {
		assertRefused(() -> ring(placement, Shard.unnamed("cache:6379", 1), Shard.unnamed("cache:6379/1", 1)),
				"'cache:6379' and 'cache:6379/1'", "name of its own");
	}

	private static void assertRefused(Runnable action, String... phrases) {
		assertThatIllegalArgumentException().isThrownBy(action::run).withMessageContainingAll(phrases);
	}

	private static HashRing ring(Placement placement, Shard... shards) {
		return HashRing.of(placement, placement.defaultHash(), placement.defaultHashTags(), List.of(shards));
	}

	private static byte[] bytes(String text) {
		return text.getBytes(StandardCharsets.UTF_8);
	}

}
