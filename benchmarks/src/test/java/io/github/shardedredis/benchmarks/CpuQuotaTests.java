package io.github.shardedredis.benchmarks;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class CpuQuotaTests {

	@Test
	void commandStartsInANewGroupThatIsThenRemoved() throws IOException {
		Path group;
		try (CpuQuota quota = createOrSkip()) {
			List<String> command = quota.confine(List.of("cat", "/proc/self/cgroup"));
			group = Path.of(command.get(3)).getParent();
			assertThat(Tool.start(command.get(0), command.stream().skip(1).toArray()).output())
				.contains("/" + group.getFileName());
			assertThat(Path.of("/proc/self/cgroup")).content().doesNotContain(group.getFileName().toString());
		}
		assertThat(group).doesNotExist();
	}

	private static CpuQuota createOrSkip() {
		try {
			return CpuQuota.create();
		}
		catch (IOException ex) {
			return Assumptions.abort("No cgroup can be made: " + ex);
		}
	}

}
