package io.github.shardedredis.integration;

import java.util.List;

import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.repository.CrudRepository;
import org.springframework.data.repository.PagingAndSortingRepository;

interface People extends CrudRepository<Person, String>, PagingAndSortingRepository<Person, String> {

	List<Person> findByCityAndTeam(String city, String team);

	List<Person> findByCityOrTeam(String city, String team);

	Page<Person> findByCityOrTeam(String city, String team, Pageable page);

}
