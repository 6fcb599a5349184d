package io.github.shardedredis;

import java.util.List;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

import io.github.shardedredis.ring.HashRing;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

class ArchitectureTests {

	private static final String ROOT = "io.github.shardedredis";

	/** Each package may use those after it. */
	private static final List<String> ORDER = List.of(ROOT + ".autoconfigure..", ROOT + ".actuate..", ROOT,
			ROOT + ".reshard..", ROOT + ".connection..", ROOT + ".topology..", ROOT + ".shard..", ROOT + ".ring..");

	private static final JavaClasses PRODUCT = new ClassFileImporter()
		.withImportOption((location) -> !location.contains("/shardedredis/test/"))
		.importUrl(HashRing.class.getProtectionDomain().getCodeSource().getLocation());

	@Test
	void everyPackageHasItsPlace() {
		classes().should().resideInAnyPackage(ORDER.toArray(String[]::new)).check(PRODUCT);
	}

	@Test
	void dependenciesPointDown() {
		for (int index = 1; index < ORDER.size(); index++) {
			noClasses().that()
				.resideInAPackage(ORDER.get(index))
				.should()
				.dependOnClassesThat()
				.resideInAnyPackage(ORDER.subList(0, index).toArray(String[]::new))
				.check(PRODUCT);
		}
	}

	@Test
	void ringKnowsNeitherSpringNorRedis() {
		noClasses().that()
			.resideInAPackage(ROOT + ".ring..")
			.should()
			.dependOnClassesThat()
			.resideInAnyPackage("org.springframework..", "redis.clients..")
			.check(PRODUCT);
	}

	@Test
	void optionalLibrariesStayBehindTheirConditions() {
		noClasses().that()
			.resideOutsideOfPackage(ROOT + ".actuate..")
			.and()
			.haveNameNotMatching(".*ActuatorAutoConfiguration\\$.*")
			.should()
			.dependOnClassesThat()
			.resideInAnyPackage("org.springframework.boot.actuate..", "org.springframework.boot.health..",
					"org.springframework.boot.cache..", "io.micrometer.core..")
			.check(PRODUCT);
	}

}
