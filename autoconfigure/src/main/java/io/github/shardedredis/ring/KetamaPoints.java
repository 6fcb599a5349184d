package io.github.shardedredis.ring;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

import org.apache.commons.codec.digest.DigestUtils;

import io.github.shardedredis.ring.PointCircle.Claim;

/**
 * Puts points where hash_ring and twemproxy do. Both descend from ketama: they cut points
 * from the MD5 digests of a node's identity, about 40 digests for an average node.
 */
final class KetamaPoints {

	private static final Pattern DATABASE = Pattern.compile("(:\\d+)/\\d+$");

	private static final Pattern BRACKETED_HOST = Pattern.compile("^\\[(.+)](?=:\\d+$)");

	private static final Pattern MEMCACHED_PORT = Pattern.compile(":11211$");

	private KetamaPoints() {
	}

	static Circle hashRing(List<Shard> shards) {
		List<String> identities = identities(Placement.HASH_RING, shards, KetamaPoints::hostAndPort);
		long totalWeight = shards.stream().mapToLong(Shard::weight).sum();
		List<Claim> claims = new ArrayList<>();
		for (int index = 0; index < shards.size(); index++) {
			int digests = (int) (40L * shards.size() * shards.get(index).weight() / totalWeight);
			long[] positions = positions(identities.get(index), digests, 3);
			// hash_ring takes the first point strictly after a key
			Arrays.setAll(positions, (i) -> positions[i] - HashFunction.STEP_32);
			claims.add(new Claim(index, positions));
		}
		return new PointCircle(shards, claims);
	}

	static Circle twemproxy(List<Shard> shards) {
		List<String> identities = identities(Placement.TWEMPROXY, shards, KetamaPoints::twemproxyAddress);
		long totalWeight = shards.stream().mapToLong(Shard::weight).sum();
		// twemproxy knows no weight 0, so such a shard counts as absent
		long servers = shards.stream().filter((shard) -> shard.weight() > 0).count();
		Comparator<byte[]> winnerFirst = Comparator.<byte[]>comparingInt((identity) -> identity.length)
			.thenComparing(Arrays::compareUnsigned);
		List<Claim> claims = IntStream.range(0, shards.size())
			.boxed()
			.sorted(Comparator.comparing((index) -> identities.get(index).getBytes(StandardCharsets.UTF_8),
					winnerFirst.reversed()))
			.map((index) -> {
				// Single precision on purpose: 25 equal servers get 39 digests, not 40
				float fraction = (float) shards.get(index).weight() / (float) totalWeight;
				int digests = (int) (fraction * 160 / 4 * (float) servers);
				return new Claim(index, positions(identities.get(index), digests, 4));
			})
			.toList();
		return new PointCircle(shards, claims);
	}

	private static long[] positions(String identity, int digests, int wordsPerDigest) {
		long[] positions = new long[digests * wordsPerDigest];
		for (int n = 0; n < digests; n++) {
			byte[] digest = DigestUtils.md5(identity + "-" + n);
			for (int word = 0; word < wordsPerDigest; word++) {
				positions[n * wordsPerDigest + word] = HashFunction.wordPosition(digest, word);
			}
		}
		return positions;
	}

	private static List<String> identities(Placement placement, List<Shard> shards,
			Function<String, String> addressIdentity) {
		List<String> identities = new ArrayList<>();
		Map<String, Shard> seen = new HashMap<>();
		for (Shard shard : shards) {
			String identity = shard.named() ? shard.name() : addressIdentity.apply(shard.name());
			Shard other = seen.put(identity, shard);
			if (other != null) {
				throw new IllegalArgumentException("Placement " + placement.id() + " cannot tell shards '"
						+ other.name() + "' and '" + shard.name() + "' apart: it knows both as '" + identity
						+ "'. Give each a name of its own.");
			}
			identities.add(identity);
		}
		return identities;
	}

	private static String hostAndPort(String address) {
		return DATABASE.matcher(address).replaceFirst("$1");
	}

	/**
	 * Spell an address as twemproxy does: an IPv6 host bare, and port 11211 left out.
	 */
	private static String twemproxyAddress(String address) {
		String bare = BRACKETED_HOST.matcher(hostAndPort(address)).replaceFirst("$1");
		return MEMCACHED_PORT.matcher(bare).replaceFirst("");
	}

}
