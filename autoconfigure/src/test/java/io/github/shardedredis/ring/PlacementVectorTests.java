package io.github.shardedredis.ring;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Holds every placement to recorded answers. A vector file has {@code # name: value}
 * headers, among them one per node (index, name or {@code -}, address, weight), and then
 * rows of a key in hexadecimal, its owner's index and perhaps its preference list.
 */
class PlacementVectorTests {

	static Stream<Named<Resource>> vectorFiles() throws IOException {
		return Arrays.stream(new PathMatchingResourcePatternResolver().getResources("classpath:placements/*.tsv"))
			.map((file) -> Named.of(file.getFilename(), file));
	}

	@ParameterizedTest
	@MethodSource("vectorFiles")
	void everyKeyGoesToItsRecordedOwner(Resource file) throws IOException {
		List<String> lines = file.getContentAsString(StandardCharsets.UTF_8).lines().toList();
		List<String> rows = lines.stream().filter((line) -> !line.startsWith("#")).toList();
		assertThat(rows).hasSizeGreaterThan(300);
		for (HashRing ring : rings(lines)) {
			rows.forEach((row) -> check(ring, row.split("\t")));
		}
	}

	private static void check(HashRing ring, String[] row) {
		byte[] key = HexFormat.of().parseHex(row[0]);
		assertThat(ring.indexFor(key)).as("owner of %s", row[0]).isEqualTo(Integer.parseInt(row[1]));
		if (row.length > 2) {
			assertThat(ring.preferenceList(key)).as("preference list of %s", row[0])
				.isEqualTo(Arrays.stream(row[2].split(",")).map(Integer::valueOf).map(ring.shards()::get).toList());
		}
	}

	private static List<HashRing> rings(List<String> lines) {
		Map<String, String> headers = new HashMap<>();
		List<Shard> shards = new ArrayList<>();
		for (String line : lines) {
			if (line.startsWith("# node: ")) {
				String[] node = line.split("\t");
				int weight = Integer.parseInt(node[3]);
				shards.add(node[1].equals("-") ? Shard.unnamed(node[2], weight) : Shard.named(node[1], weight));
			}
			else if (line.startsWith("# ")) {
				String[] header = line.substring(2).split(": ", 2);
				headers.put(header[0], header[1]);
			}
		}
		String scheme = headers.get("scheme");
		KeyHash hash = KeyHash.of(headers.get("hash"));
		boolean tags = Boolean.parseBoolean(headers.get("tags"));
		return (scheme.equals("jedis-sharding") ? Stream.of("jedis-2", "jedis-3") : Stream.of(scheme))
			.map((id) -> HashRing.of(Placement.of(id), hash, tags, shards))
			.toList();
	}

}
