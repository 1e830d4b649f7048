//! Dense graphs and dynamic programming.

use harness::{Suite, measure, noise, noise_as, rows};

#[inline(never)]
fn reachability(reaches: &mut [Vec<bool>]) {
    let n = reaches.len();
    for k in 0..n {
        for i in 0..n {
            for j in 0..n {
                reaches[i][j] = reaches[i][j] || (reaches[i][k] && reaches[k][j]);
            }
        }
    }
}

#[inline(never)]
fn distances_with_infinity(distance: &mut [Vec<i32>]) {
    let n = distance.len();
    for k in 0..n {
        for i in 0..n {
            if distance[i][k] == i32::MAX {
                continue;
            }
            for j in 0..n {
                distance[i][j] = distance[i][j].min(distance[i][k].saturating_add(distance[k][j]));
            }
        }
    }
}

#[inline(never)]
fn page_rank(links: &[Vec<f64>], steps: usize) -> Vec<f64> {
    let n = links.len();
    let mut rank = vec![1.0 / n as f64; n];
    for _ in 0..steps {
        rank = (0..n).map(|to| 0.15 + 0.85 * (0..n).map(|from| links[from][to] * rank[from]).sum::<f64>()).collect();
    }
    rank
}

#[inline(never)]
fn count_triangles(n: usize, adjacent: &[u8]) -> u64 {
    let mut count = 0;
    for i in 0..n {
        for j in i + 1..n {
            for k in j + 1..n {
                count += u64::from(adjacent[i * n + j] & adjacent[j * n + k] & adjacent[k * n + i]);
            }
        }
    }
    count
}

#[inline(never)]
fn knapsack(items: &[(usize, u32)], capacity: usize) -> u32 {
    let mut best = vec![vec![0; capacity + 1]; items.len() + 1];
    for (i, &(weight, value)) in items.iter().enumerate() {
        for room in 0..=capacity {
            best[i + 1][room] =
                if weight <= room { best[i][room].max(best[i][room - weight] + value) } else { best[i][room] };
        }
    }
    best[items.len()][capacity]
}

#[inline(never)]
fn chain_order(sides: &[u64]) -> u64 {
    let n = sides.len() - 1;
    let mut cost = vec![vec![0; n]; n];
    for length in 2..=n {
        for i in 0..=n - length {
            let j = i + length - 1;
            cost[i][j] = u64::MAX;
            for k in i..j {
                cost[i][j] = cost[i][j].min(cost[i][k] + cost[k + 1][j] + sides[i] * sides[k + 1] * sides[j + 1]);
            }
        }
    }
    cost[0][n - 1]
}

#[inline(never)]
fn two_row_edit_distance(a: &[u8], b: &[u8]) -> usize {
    let mut previous: Vec<usize> = (0..=b.len()).collect();
    let mut current = vec![0; b.len() + 1];
    for (i, x) in a.iter().enumerate() {
        current[0] = i + 1;
        for (j, y) in b.iter().enumerate() {
            current[j + 1] = (previous[j] + usize::from(x != y)).min(previous[j + 1] + 1).min(current[j] + 1);
        }
        std::mem::swap(&mut previous, &mut current);
    }
    previous[b.len()]
}

pub fn cases(suite: &mut Suite) {
    suite.case("reachability", |size| {
        let n = size.of(300);
        let edges = rows(&noise_as(n * n, 1, |x| x * (n as f64) < 1.5), n);
        measure(Vec::new(), |out| {
            let mut reaches = edges.clone();
            reachability(&mut reaches);
            *out = reaches.concat().into_iter().map(u8::from).collect();
        })
    });
    suite.case("distances_with_infinity", |size| {
        let n = size.of(300);
        let lengths = noise_as(n * n, 2, |x| if x < 0.1 { (1e4 * x) as i32 } else { i32::MAX });
        measure(rows(&lengths, n), |distance| distances_with_infinity(distance))
    });
    suite.case("page_rank", |size| {
        let (n, steps) = (size.of(1000), size.steps(10));
        let links = rows(&noise_as(n * n, 3, |x| 2.0 * x / n as f64), n);
        measure(noise(1, 4), |rank| *rank = page_rank(&links, steps))
    });
    suite.case("count_triangles", |size| {
        let n = size.of(600);
        let adjacent = noise_as(n * n, 5, |x| u8::from(x < 0.3));
        measure(0, |count| *count = count_triangles(n, &adjacent))
    });
    suite.case("knapsack", |size| {
        let (items, capacity) =
            (noise_as(size.of(300), 6, |x| ((50.0 * x) as usize, (1e3 * x * x) as u32)), size.of(5000));
        measure(0, |best| *best = knapsack(&items, capacity))
    });
    suite.case("chain_order", |size| {
        let sides = noise_as(size.of(500), 7, |x| 1 + (100.0 * x) as u64);
        measure(0, |cost| *cost = chain_order(&sides))
    });
    suite.case("two_row_edit_distance", |size| {
        let [a, b] = [8, 9].map(|seed| noise_as(size.of(3000), seed, |x| (4.0 * x) as u8));
        measure(0, |distance| *distance = two_row_edit_distance(&a, &b))
    });
}
