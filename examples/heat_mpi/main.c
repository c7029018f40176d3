// mpirun -n RANKS ./diffuse: one simulation over several devices or machines, with a context for
// each rank. A rank keeps its band on its device, and trades two rows with its neighbours in each
// step.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "heat.h"

enum { SIZE = 48, STEPS = 25 };

typedef struct {
    int rank, ranks;
    struct heat_context *ctx;
    struct heat_f64_2d *band;
} Job;

// The other ranks would wait for this one for ever, so a failure ends them all.
static void require(const Job *job, bool succeeded) {
    char *message = heat_context_get_error(job->ctx);
    if (succeeded && !message) return;
    fprintf(stderr, "rank %d: %s\n", job->rank,
            message ? message : "there are more ranks than rows");
    free(message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

// The ranks on one machine take its devices in turn.
static void choose_device(struct heat_context_config *config) {
    MPI_Comm machine;
    int local_rank = 0, devices = heat_context_config_count_devices(config);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_free(&machine);
    if (devices < 2) return;
    char device[16];
    snprintf(device, sizeof device, "#%d", local_rank % devices);
    heat_context_config_set_device(config, device);
}

// What comes from beyond the plate's edge stays zero.
static void trade_borders(const Job *job, double *above, double *below) {
    struct heat_f64_2d *rows = NULL;
    double borders[2][SIZE];
    require(job, !heat_entry_borders(job->ctx, &rows, job->band) &&
                     !heat_values_f64_2d(job->ctx, rows, borders[0]));
    heat_free_f64_2d(job->ctx, rows);
    int up = job->rank > 0 ? job->rank - 1 : MPI_PROC_NULL;
    int down = job->rank + 1 < job->ranks ? job->rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(borders[0], SIZE, MPI_DOUBLE, up, 0, below, SIZE, MPI_DOUBLE, down, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(borders[1], SIZE, MPI_DOUBLE, down, 0, above, SIZE, MPI_DOUBLE, up, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void step(Job *job) {
    double above_row[SIZE] = {0}, below_row[SIZE] = {0};
    trade_borders(job, above_row, below_row);
    struct heat_f64_1d *above = heat_new_f64_1d(job->ctx, above_row, SIZE),
                       *below = heat_new_f64_1d(job->ctx, below_row, SIZE);
    struct heat_f64_2d *next = NULL;
    require(job, above && below && !heat_entry_step(job->ctx, &next, above, job->band, below));
    heat_free_f64_1d(job->ctx, above);
    heat_free_f64_1d(job->ctx, below);
    heat_free_f64_2d(job->ctx, job->band);
    job->band = next;
}

static double total_heat(const Job *job) {
    double own = 0, all = 0;
    require(job, !heat_entry_total(job->ctx, &own, job->band));
    MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

static void simulate(Job *job) {
    int first = SIZE * job->rank / job->ranks, end = SIZE * (job->rank + 1) / job->ranks;
    require(job, end > first && !heat_entry_start(job->ctx, &job->band, SIZE, first, end - first));
    double before = total_heat(job);
    for (int i = 0; i < STEPS; i++) step(job);
    double after = total_heat(job);
    if (job->rank == 0)
        printf("%d ranks: %.9f of the heat is left after %d steps\n", job->ranks, after / before,
               STEPS);
    heat_free_f64_2d(job->ctx, job->band);
}

int main(int argc, char **argv) {
    Job job = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    struct heat_context_config *config = heat_context_config_new();
    choose_device(config);
    job.ctx = heat_context_new(config);
    require(&job, true);
    simulate(&job);
    heat_context_free(job.ctx);
    heat_context_config_free(config);
    MPI_Finalize();
    return 0;
}
